// Infers what a model output holds from the nodes that produce it.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the node that computes a tensor's values, looking back through nodes that only reshape, concatenate, resize
/// or convert them. Returns null if the values come from a graph input or a weight.
const Node* makerOf(const Model& model, TensorId id);

/// Whether a detector's coordinates come from its last Conv or MatMul with at most activations, scaling and a bias in
/// between. They are then offsets from anchors, since decoding would add each anchor's position. The exception is a
/// Sigmoid after a dense layer, as in DETR, which gives positions directly.
bool holdsUndecodedBoxes(const Model& model, TensorId id);

/// Whether an output of [samples, values] is known to hold no class scores: its name says that it is an embedding or
/// coordinates, or the graph normalises its length.
bool rulesOutClasses(const Model& model, TensorId output);

/// Whether the output comes from a Sigmoid, as in multi-label classification. Such scores are independent and form no
/// distribution, so they have no KL divergence.
bool holdsSeparateScores(const Model& model, TensorId output);

}  // namespace ql
