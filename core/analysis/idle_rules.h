// Detects rules in a recipe that have no effect on the plan.
#pragma once

#include "core/planner/planner.h"

namespace ql {

/// Explains why the plan would be the same without `plan.recipe.rules[rule]`. Returns an empty string if that rule does
/// change the plan.
std::string whyRuleIsIdle(const Plan& plan, size_t rule, Planner& planner, const Progress& progress);

}  // namespace ql
