// Tuning by times that a runtime gives, in place of estimates.
#pragma once

#include "core/analysis/tune.h"

namespace ql {

/// How a plan's graph is timed.
struct Timer {
    std::function<LayerTimes(const Plan&)> layers;
    std::function<Race(const Plan&)> race;

    /// On the first feed.
    static Timer in(const RuntimeChoice& runtime, const WhatIf& whatIf, const Progress& progress);
};

/// Like tune(). It leaves in FP32 the layers that quantizing slows, and gives FP32 if its recipe proves no faster.
Tuning tuneByTimer(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                   const TuneOptions& options, const Timer& timer,
                   const std::function<void(const Tuning&)>& partial = {}, const Progress& progress = {});

}  // namespace ql
