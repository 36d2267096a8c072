// Trying what a target allows, to map quality against size and time. docs/analysis.md describes the order.
#pragma once

#include "core/analysis/attempts.h"
#include "core/analysis/evaluation.h"
#include "core/analysis/what_if.h"

namespace ql {

struct ExploreOptions {
    std::vector<Precision> allowed;  // empty for explorablePrecisions()
    bool triesMethods = true, triesRecovery = true;
    std::optional<Judging> test;
};

/// Those below FP32 that the target runs.
std::vector<Precision> explorablePrecisions(const Recipe& recipe);

/// Sees each attempt when it is scored, and each best trade-off again when it has been judged on unseen samples.
using AttemptObserver = std::function<void(const Attempt& attempt, const Recipe* from)>;

/// The recipe's rules and other settings stay. The planner's records must serve every precision that is allowed.
/// Without a test set, the held-out feeds are scored with `withoutHoldout`, unless that is null too.
History explore(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                const ExploreOptions& options, const AttemptObserver& observe = {}, const Progress& progress = {});

}  // namespace ql
