#pragma once

#include "core/quant/recipe/recipe.h"

namespace ql {

/// For each node of the source, the last rule that names it or a node around it; -1 if none does.
IdVector<NodeId, int> applyRules(const Model& source, const Recipe& recipe, std::vector<Rule>& unmatched);

/// The rules that name no node, as happens after a model is exported again.
std::vector<Rule> unmatchedRules(const Model& source, const Recipe& recipe);

/// Why the recipe's target lets none of these nodes, or with none the whole model, have the precision; empty if it
/// does.
std::string whyUnavailable(const Model& source, const Recipe& recipe, const std::vector<NodeId>& nodes,
                           Precision precision);

}  // namespace ql
