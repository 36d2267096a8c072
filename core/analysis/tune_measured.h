// Tuning with times that are measured in a runtime, instead of estimated from MACs.
#pragma once

#include "core/analysis/tune.h"

namespace ql {

/// The functions that time a plan's model. `layers` profiles each layer, and `latencies` compares the model's latency
/// with the source model's.
struct Timer {
    std::function<LayerTimes(const Plan&)> layers;
    std::function<LatencyPair(const Plan&)> latencies;

    /// Returns a timer that runs models in this runtime, on the first feed of the samples.
    static Timer in(const RuntimeChoice& runtime, const WhatIf& whatIf, const Progress& progress);
};

/// Like tune() with Cost::Measured, but without the test set. Layers that are slower when quantized stay in FP32. If
/// the recipe that it finds is not faster than the source model, the result is FP32.
Tuning tuneByTimer(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                   const TuneOptions& options, const Timer& timer,
                   const std::function<void(const Tuning&)>& partial = {}, const Progress& progress = {});

}  // namespace ql
