#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the initializers and the outputs of Constant nodes, from every graph.
std::vector<TensorId> weightsOf(const Model& model);

/// Returns the number of bytes that the weights take in a file.
uint64_t weightBytes(const Model& model);

/// Counts the elements of the floating-point weights, and of the quantized weights (those of at most 8 bits).
int64_t parameterCount(const Model& model);

/// Returns each operator with its number of nodes, the most frequent first.
std::vector<std::pair<std::string, int>> operatorCounts(const Model& model);

}  // namespace ql
