#pragma once

#include "core/model/model.h"

namespace ql {

/// The initializers and Constant nodes' outputs of every graph.
std::vector<TensorId> weightsOf(const Model& model);

/// What the weights take in a file.
uint64_t weightBytes(const Model& model);

/// The number of floating-point weight values, and of quantized ones.
int64_t parameterCount(const Model& model);

/// Each operator with its count, the most frequent first.
std::vector<std::pair<std::string, int>> operatorCounts(const Model& model);

}  // namespace ql
