#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// The nodes that keep their source precision for the same reason, although the recipe requested another.
struct LeftOut {
    std::string reason;
    Precision precision, storage;
    std::vector<NodeId> nodes;
    double weightShare = 0, macShare = 0;  // fractions of the model's float weights and of its MACs
};

/// Groups the nodes that the plan leaves unquantized by their reason. The group with the largest sum of weight share
/// and MAC share comes first. `records` may be null.
std::vector<LeftOut> leftOutOf(const Plan& plan, const Records* records);

}  // namespace ql
