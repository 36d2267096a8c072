// Rules that a user wrote, but that make no difference.
#pragma once

#include "core/planner/planner.h"

namespace ql {

/// Why the plan would be the same without this rule of its recipe; empty if the rule does change something.
std::string whyRuleIsIdle(const Plan& plan, size_t rule, Planner& planner, const Progress& progress);

}  // namespace ql
