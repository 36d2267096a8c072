#pragma once

#include "core/analysis/what_if.h"

namespace ql {

/// What quantizing one layer alone does to the model's outputs.
struct LayerSensitivity {
    NodeId node;  // the layer's first
    Score score;

    double sqnr() const { return score.outputSqnr().value_or(HUGE_VAL); }
    /// By the leading measure; less is worse.
    double quality() const { return score.decibels(score.isOfTokens); }
};

struct Sensitivity {
    Precision precision = Precision::Int8;
    size_t feeds = 0;
    size_t groups = 0;                     // that will be ranked
    std::vector<LayerSensitivity> ranked;  // so far, the worst first

    bool isOfTokens() const { return !ranked.empty() && ranked[0].score.isOfTokens; }
};

/// The first of the feeds that are enough to rank by: 32, or fewer if they have many tokens and take long.
Feeds feedsToRankOn(const WhatIf& whatIf, const Records* records, Feeds feeds);

/// Ranks the layers that the whole model in `precision` would quantize; for integers and FP8, the weighted ones. The
/// recipe gives the ranges and the form of INT8, but none of its rules count. `partial` sees the ranking after each
/// layer.
Sensitivity rankSensitivity(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Precision precision,
                            const Feeds& feeds, const std::function<void(const Sensitivity&)>& partial = {},
                            const Progress& progress = {});

}  // namespace ql
