// Whether a plan's output is fit to deploy, by running it.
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
    std::optional<Score> score;  // against FP32; only if it is a figure that a user can go by
    std::vector<Problem> problems;
};

/// The limits of the coarsest precision that the plan has.
NoiseLimits limitsOf(const Plan& plan, const Score& score);

/// Runs the plan beside its source, on as many of the samples as take a few seconds, up to 64, and on more if the score
/// needs them to be within half a decibel. The problems are a ruined output, and typed ranges that no longer fit their
/// tensors. `samples` may be noise or null.
PlanCheck judgePlan(const Plan& plan, Planner& planner, const Samples* samples, const Progress& progress);

}  // namespace ql
