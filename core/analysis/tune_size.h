#pragma once

#include "core/analysis/tune.h"

namespace ql {

/// The search for the best recipe whose export fits the goal's megabytes. It starts from the best precision that fits
/// as a whole, and spends what is left on the layers that gain the most for each byte.
Tuning tuneForSize(WhatIf& whatIf, const Recipe& pinned, Planner& planner, const TuneOptions& options,
                   const Feeds& feeds, const std::function<void(const Tuning&)>& partial, const Progress& progress);

}  // namespace ql
