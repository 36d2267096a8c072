#pragma once

#include "core/quant/recipe/recipe.h"

namespace ql {

/// Returns, for each node, the index of the last rule that matches the node or an If, Loop or Scan that contains it.
/// The index is -1 if no rule does.
IdVector<NodeId, int> applyRules(const Model& source, const Recipe& recipe, std::vector<Rule>& unmatched);

/// Returns the rules that match no node. That happens when a new export of a model has renamed its nodes.
std::vector<Rule> unmatchedRules(const Model& source, const Recipe& recipe);

/// Returns the reason why the recipe's target allows the precision for none of these nodes, or an empty string if it
/// allows it for any. An empty list stands for the whole model.
std::string whyUnavailable(const Model& source, const Recipe& recipe, const std::vector<NodeId>& nodes,
                           Precision precision);

}  // namespace ql
