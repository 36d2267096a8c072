// Turns a recipe into one decision for each node.
#pragma once

#include "core/quant/graph/fused_groups.h"
#include "core/quant/plan/decision.h"
#include "core/quant/recipe/recipe.h"
#include "core/quant/statistics/records.h"

namespace ql {

/// Returns a decision for each node of `model`, which must be canonicalOf(source). If `records` is null, no node gets
/// static ranges, and hazards are inferred from constants alone.
IdVector<NodeId, Decision> choosePrecisions(const Model& model, const FusedGroups& groups, const Model& source,
                                            const Recipe& recipe, const Records* records);

/// Does the same for a model as it was loaded. The result has a decision for each node of `source`.
IdVector<NodeId, Decision> choosePrecisions(const Model& source, const Recipe& recipe, const Records* records);

}  // namespace ql
