#pragma once

#include "core/quant/graph/fused_groups.h"
#include "core/quant/pipeline.h"

namespace ql {

/// A likely cause of lost accuracy, described for the user, with a remedy if there is one.
struct Finding {
    std::string kind;  // a stable identifier for scripts, such as `outlier-channels`
    std::string sentence;
    NodeId node;
    TensorId tensor;
    std::string remedy;                // the label of the remedy's button; empty if there is no remedy
    std::vector<NodeId> toKeepInFp32;  // the nodes that the remedy sets to FP32
    bool wantsPerChannel = false;      // the remedy turns on per-channel weight scales
    bool wantsOtherSamples = false;    // the remedy is for the user to choose other samples
    bool isAvoided = false;            // the plan already avoids the problem, so this is only information

    bool editsRecipe() const { return !toKeepInFp32.empty() || wantsPerChannel; }
};

/// Returns the findings for a plan, the most serious first. If `records` is null, only the checks that need no
/// calibration statistics are made.
std::vector<Finding> findingsOf(const Plan& plan, const Records* records);

/// Returns a copy of the recipe with the finding's remedy applied.
Recipe remedied(const Recipe& recipe, const Finding& finding, const FusedGroups& groups,
                const IdVector<NodeId, std::string>& labels);

}  // namespace ql
