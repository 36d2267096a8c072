// Weights that are stored narrowly, for a node that computes in float.
#pragma once

#include "core/quant/decide/choose.h"

namespace ql {

/// Gives a storage to the nodes that the recipe's base could not take, if they hold enough of the weights to matter;
/// and to the layers that were trained with a Q on their float weights.
void chooseStorage(const Model& model, const Recipe& recipe, IdVector<NodeId, Decision>& decisions);

/// The node's inputs that are weights to multiply by, and large enough to store narrowly.
std::vector<size_t> storableInputs(const Model& model, const Node& node, const IdVector<TensorId, bool>& constant);

/// The Q that rounds a constant for this input, behind a DQ; invalid if there is none.
NodeId trainedQuantizerOf(const Model& model, TensorId input, const IdVector<TensorId, bool>& constant);

}  // namespace ql
