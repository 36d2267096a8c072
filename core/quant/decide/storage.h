// Chooses the nodes that compute in float, but whose weights are stored in fewer bits to shrink the file.
#pragma once

#include "core/quant/decide/choose.h"

namespace ql {

/// Sets Decision::storage for the nodes that could not take the recipe's base precision, if together they hold at least
/// a tenth of the model's weights. It also sets it for layers from quantization-aware training, which have a Q and DQ
/// on their float weights.
void chooseStorage(const Model& model, const Recipe& recipe, IdVector<NodeId, Decision>& decisions);

/// Returns the indices of the node's inputs that are weights to multiply by, and that are large enough to be worth
/// storing in fewer bits.
std::vector<size_t> storableInputs(const Model& model, const Node& node, const IdVector<TensorId, bool>& constant);

/// If `input` is a constant that passes through a Q and a DQ, as after quantization-aware training, returns the Q.
/// Otherwise returns an invalid id.
NodeId trainedQuantizerOf(const Model& model, TensorId input, const IdVector<TensorId, bool>& constant);

}  // namespace ql
