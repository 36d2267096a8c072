// The scopes that no module stands for.
#pragma once

#include "core/model/scopes.h"

namespace ql {

/// The nodes off the main path: those that neither follow a layer with weights nor lead into the first. They make
/// masks, positions and shapes.
IdVector<NodeId, bool> auxiliaryNodes(const Model& model);

/// Gives a scope to each run of three or more siblings whose titles differ only in their numbers, and whose products
/// have the same operators and weights' shapes.
void gatherRepeats(const Model& model, Scopes& scopes);

/// Gives a scope to the auxiliary nodes that would otherwise lie loose between the largest blocks.
void gatherAuxiliaries(Scopes& scopes);

}  // namespace ql
