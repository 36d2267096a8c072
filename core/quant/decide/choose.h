// From a recipe to one decision for each node.
#pragma once

#include "core/quant/graph/fused_groups.h"
#include "core/quant/plan/decision.h"
#include "core/quant/recipe/recipe.h"
#include "core/quant/statistics/records.h"

namespace ql {

/// `model` is canonicalOf(source). Without records, static INT8 is impossible, and only constants reveal hazards.
IdVector<NodeId, Decision> choosePrecisions(const Model& model, const FusedGroups& groups, const Model& source,
                                            const Recipe& recipe, const Records* records);

/// The same for the model as it was loaded. The result has a decision for each of its own nodes.
IdVector<NodeId, Decision> choosePrecisions(const Model& source, const Recipe& recipe, const Records* records);

}  // namespace ql
