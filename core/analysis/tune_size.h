#pragma once

#include "core/analysis/tune.h"

namespace ql {

/// Searches for the most accurate recipe whose export fits the goal's size. It starts from the best precision in which
/// the whole model fits. It then chooses each layer's format as a knapsack of bytes and losses. The rules of `pinned`
/// are kept, and take precedence over those that the search adds.
Tuning tuneForSize(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const TuneOptions& options,
                   const Feeds& feeds, const std::function<void(const Tuning&)>& partial, const Progress& progress);

}  // namespace ql
