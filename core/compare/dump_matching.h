#pragma once
// Finds which tensor of a model each array of a dump holds.

#include "core/compare/fingerprint.h"
#include "core/compare/matching.h"
#include "core/support/progress.h"

namespace ql {

struct DumpedArray {
    std::string name;
    Fingerprint values;
};

struct DumpMatch {
    size_t array;  // its index
    MatchedBy by;
    Appearances::Fit fit;
};

/// The names under which `quantlens.record` stores a module's own inputs and outputs start with these.
constexpr std::string_view kRecordedInput = "(input)", kRecordedOutput = "(output)";

/// Returns a name without what file names and other runtimes change in it: its punctuation, its letter case, and the
/// `:0` of TensorFlow.
std::string plainName(std::string_view name);

/// Pairs arrays with tensors, each at most once, from the values that both have for one feed. The rules are tried in
/// this order: the name of the tensor or of its node; the path of the PyTorch module that gives the tensor; and the
/// values. An output that is still free then takes the last free array of its size, however much they differ.
std::map<TensorId, DumpMatch> matchDump(const Model& model, const std::map<TensorId, Appearances>& tensors,
                                        const std::vector<DumpedArray>& arrays, const Progress& progress);

}  // namespace ql
