// Tries the precisions and settings that a target allows, to map quality against size and time. docs/analysis.md
// describes the order of the attempts.
#pragma once

#include "core/analysis/attempts.h"
#include "core/analysis/evaluation.h"
#include "core/analysis/what_if.h"

namespace ql {

struct ExploreOptions {
    std::vector<Precision> allowed;  // the precisions to try; if empty, explorablePrecisions()
    /// Whether to also try other calibration methods for INT8, and other levels of recovery.
    bool triesMethods = true, triesRecovery = true;
    std::optional<Judging> test;  // a test set on which to score the best trade-offs
};

/// Returns the precisions other than FP32 that the recipe's target runs. For ONNX Runtime, it omits those that run no
/// faster than FP32.
std::vector<Precision> explorablePrecisions(const Recipe& recipe);

/// A callback that receives each attempt once it is scored, with the recipe that it was derived from, or null. It
/// receives each best trade-off a second time, once that has been scored on unseen samples.
using AttemptObserver = std::function<void(const Attempt& attempt, const Recipe* from)>;

/// Tries variants of `recipe`, and returns them all. Every variant keeps the recipe's rules, and the settings that are
/// not being explored. The planner's records must cover what every allowed precision needs.
///
/// The best trade-offs are also scored on the test set. Without one, they are scored on the held-out feeds with plans
/// from `withoutHoldout`, a planner that was calibrated without those feeds. If it is null too, this step is skipped.
History explore(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                const ExploreOptions& options, const AttemptObserver& observe = {}, const Progress& progress = {});

}  // namespace ql
