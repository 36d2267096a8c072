#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// Returns the nodes that the plan's target cannot run or may get wrong. Nodes with the same operator and cause share
/// one Problem. `records` may be null.
std::vector<Problem> targetProblems(const Plan& plan, const Records* records);

}  // namespace ql
