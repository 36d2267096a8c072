// Builds the scopes that group nodes for display without corresponding to a module.
#pragma once

#include "core/model/scopes.h"

namespace ql {

/// Marks the auxiliary nodes, which lie off the main data path: they neither follow a layer with weights nor lead into
/// a first such layer. They typically compute masks, positions and shapes.
IdVector<NodeId, bool> auxiliaryNodes(const Model& model);

/// Groups repeated blocks into a scope. A repeat is a run of three or more sibling scopes whose titles differ only in
/// their numbers, and whose Conv and MatMul nodes have the same operators and weight shapes.
void gatherRepeats(const Model& model, Scopes& scopes);

/// Groups the auxiliary nodes that would otherwise be scattered between the largest blocks into a scope.
void gatherAuxiliaries(Scopes& scopes);

}  // namespace ql
