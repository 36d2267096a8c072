// Which tensor of one model is which of another.
#pragma once

#include "core/engine/session.h"

namespace ql {

enum class MatchedBy : uint8_t { Name, Affix, Structure };
constexpr std::array<std::string_view, 3> kMatchedByNames{"name", "affix", "structure"};

struct Match {
    TensorId first, second;
    MatchedBy by = MatchedBy::Name;
};

/// Pairs activations, each once: the outputs; then by name; then without wrappers' prefixes and quantizers' suffixes;
/// then by what computes them from tensors that are already paired. A name that is only a number counts last. Only the
/// candidates are paired.
std::vector<Match> matchActivations(const Model& first, const std::vector<TensorId>& firstCandidates,
                                    const Model& second, const std::vector<TensorId>& secondCandidates,
                                    const Engine& engine);

/// The constant operands of products: by the paired activations that their nodes make, or else by the name of what they
/// are converted from. The second of each pair is what the node reads, such as a DQ's result.
std::vector<Match> matchWeights(const Model& first, const Model& second, const std::vector<Match>& activations);

}  // namespace ql
