// What the nodes just before an output tell about its values.
#pragma once

#include "core/model/model.h"

namespace ql {

/// The node that computes a tensor's values, looking back through nodes that only move, resize or convert them. Null if
/// the values are an input's or a weight's.
const Node* makerOf(const Model& model, TensorId id);

/// Whether a detector's coordinates come straight from its last layer, so that they are offsets from anchors. Decoding
/// them adds each anchor's place. Only a sigmoid of a dense layer, as in DETR, gives places without that.
bool holdsUndecodedBoxes(const Model& model, TensorId id);

/// Whether an output of [samples, values] is known to hold no class scores: its name says that it is an embedding or
/// coordinates, or the graph normalises its length.
bool rulesOutClasses(const Model& model, TensorId output);

/// Whether each score has a sigmoid of its own. Such scores are no distribution, and so have no KL divergence.
bool holdsSeparateScores(const Model& model, TensorId output);

}  // namespace ql
