// The edits that a user makes to a recipe by pointing.
#pragma once

#include "core/quant/graph/fused_groups.h"
#include "core/quant/recipe/recipe.h"

namespace ql {

/// The whole model, wherever it is safe. Choices for single nodes are dropped.
Recipe withBase(Recipe recipe, Precision precision);

/// Like withBase(). The format's options replace those that the recipe had for its precision.
Recipe withBaseFormat(Recipe recipe, const Format& format);

/// One rule for each group that holds one of the nodes, in place of earlier rules for its members.
Recipe withNodes(Recipe recipe, const std::vector<NodeId>& nodes, const Format& format, const FusedGroups& groups,
                 const IdVector<NodeId, std::string>& labels);

/// Drops the rules, the typed ranges and the calibration method. What is measured of the resulting recipe stays valid
/// while the user edits those.
Recipe withoutEdits(Recipe recipe);

/// A block size that the new target does not take goes back to its default.
Recipe withTarget(Recipe recipe, Target target);
Recipe withMethod(Recipe recipe, Method method);
Recipe withRecovery(Recipe recipe, Recovery recovery);

}  // namespace ql
