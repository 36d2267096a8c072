#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// Nodes that stay as they are in the source, for one reason.
struct LeftOut {
    std::string reason;
    Precision precision, storage;
    std::vector<NodeId> nodes;
    double weightShare = 0, macShare = 0;  // of the model's float weights, and of its MACs
};

/// The one with the most weights and MACs first.
std::vector<LeftOut> leftOutOf(const Plan& plan, const Records* records);

}  // namespace ql
