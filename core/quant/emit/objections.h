#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// What the plan's target will not run, or will get wrong. Nodes with one operator and one cause are listed together.
std::vector<Problem> targetProblems(const Plan& plan, const Records* records);

}  // namespace ql
