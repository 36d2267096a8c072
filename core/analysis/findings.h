#pragma once

#include "core/quant/graph/fused_groups.h"
#include "core/quant/pipeline.h"

namespace ql {

/// Something that is likely to cost accuracy, in plain words.
struct Finding {
    std::string kind;  // for scripts, such as `outlier-channels`
    std::string sentence;
    NodeId node;
    TensorId tensor;
    std::string remedy;                // what to do, as a button says it
    std::vector<NodeId> toKeepInFp32;  // the remedy: these go back to FP32,
    bool wantsPerChannel = false;      // or weights get a scale for each channel,
    bool wantsOtherSamples = false;    // or the user chooses other samples
    bool isAvoided = false;            // the recipe already steers clear of it

    bool editsRecipe() const { return !toKeepInFp32.empty() || wantsPerChannel; }
};

/// The gravest first. Without records, only what the graph shows.
std::vector<Finding> findingsOf(const Plan& plan, const Records* records);

/// With the finding's remedy.
Recipe remedied(const Recipe& recipe, const Finding& finding, const FusedGroups& groups,
                const IdVector<NodeId, std::string>& labels);

}  // namespace ql
