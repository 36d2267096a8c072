// Finds the corresponding tensors of two models, such as a float model and a quantized export of it.
#pragma once

#include "core/engine/session.h"

namespace ql {

enum class MatchedBy : uint8_t { Name, Affix, Structure, Module, Values };
constexpr std::array<std::string_view, 5> kMatchedByNames{"name", "affix", "structure", "module", "values"};

struct Match {
    TensorId first, second;
    MatchedBy by = MatchedBy::Name;
};

/// Pairs the candidate activations of two models, each at most once. The rules are tried in this order: graph outputs;
/// equal names; names that are equal without wrappers' prefixes and quantizers' suffixes; and structure, that is, the
/// same operator applied to tensors that are already paired. Names that look automatically numbered are matched last.
std::vector<Match> matchActivations(const Model& first, const std::vector<TensorId>& firstCandidates,
                                    const Model& second, const std::vector<TensorId>& secondCandidates,
                                    const Engine& engine);

/// Pairs the weights of Conv and MatMul nodes. Two weights match if their nodes' outputs are paired in `activations`,
/// or else by the names of the constants that they are converted from. Each id is the tensor that the node itself
/// reads, such as the output of a DQ.
std::vector<Match> matchWeights(const Model& first, const Model& second, const std::vector<Match>& activations);

}  // namespace ql
