// Runs a plan's model to check whether its output is good enough to deploy.
#pragma once

#include "core/engine/session.h"
#include "core/metrics/score.h"
#include "core/planner/floors.h"
#include "core/planner/planner.h"
#include "core/quant/plan/plan.h"
#include "core/quant/statistics/records.h"
#include "core/samples/samples.h"

namespace ql {

struct PlanCheck {
    /// The score against FP32. It is absent where it would mislead: without real samples, or if the run had to reuse
    /// the source model's durations (see Probe::scoreOf()).
    std::optional<Score> score;
    std::vector<Problem> problems;
};

/// Returns the noise limits for the coarsest precision in the plan. `score` only tells what kind of output it is.
NoiseLimits limitsOf(const Plan& plan, const Score& score);

/// Scores the plan's model against its source. It starts with as many feeds as take a few seconds, at most 64, and adds
/// more if they are needed for a score that is accurate to half a decibel. It reports two kinds of problem: a ruined
/// output, and ranges set by hand in the recipe that no longer fit their tensors.
///
/// `samples` may be random noise. It may also be null, in which case only the ranges are checked, against the
/// calibration histograms.
PlanCheck judgePlan(const Plan& plan, Planner& planner, const Samples* samples, const Progress& progress);

}  // namespace ql
