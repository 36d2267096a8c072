// The edits that the window makes to a recipe. Each function returns an edited copy.
#pragma once

#include "core/quant/graph/fused_groups.h"
#include "core/quant/recipe/recipe.h"

namespace ql {

/// Sets the base precision of the whole model, and drops the choices for single nodes.
Recipe withBase(Recipe recipe, Precision precision);

/// Like withBase(). The format's options replace those that the recipe had for its precision.
Recipe withBaseFormat(Recipe recipe, const Format& format);

/// Gives the nodes a format. It adds one rule for each fused group that contains any of them, and removes earlier rules
/// for that group's nodes.
Recipe withNodes(Recipe recipe, const std::vector<NodeId>& nodes, const Format& format, const FusedGroups& groups,
                 const IdVector<NodeId, std::string>& labels);

/// Drops the rules, the typed ranges and the calibration method. What is measured of the resulting recipe stays valid
/// while the user edits those.
Recipe withoutEdits(Recipe recipe);

/// Sets the target, and resets a block size that the new target does not support.
Recipe withTarget(Recipe recipe, Target target);
Recipe withMethod(Recipe recipe, Method method);
Recipe withRecovery(Recipe recipe, Recovery recovery);

}  // namespace ql
