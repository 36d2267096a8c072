#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the initializers and the outputs of Constant nodes, from every graph.
std::vector<TensorId> weightsOf(const Model& model);

/// Returns the number of bytes that the weights take in a file.
uint64_t weightBytes(const Model& model);

/// Returns the weights that a node reads, also through a DQ, a Cast or a Transpose. `constant` is the result of
/// constantTensors().
std::vector<TensorId> weightsReadBy(const Model& model, const IdVector<TensorId, bool>& constant, NodeId node);

/// Whether a weight's elements count as parameters: it is floating-point, or quantized to at most 8 bits.
bool holdsParameters(const Model& model, TensorId weight);
int64_t parameterCount(const Model& model);

/// Returns each operator with its number of nodes, the most frequent first.
std::vector<std::pair<std::string, int>> operatorCounts(const Model& model);

}  // namespace ql
