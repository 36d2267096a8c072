#pragma once

#include "core/analysis/tune.h"

namespace ql {

/// Searches on `feeds` for the cheapest recipe that meets a goal of quality. `checkOnHoldout` gives each result its
/// verdict, and the search is repeated a few times if that is a miss.
Tuning tuneForQuality(WhatIf& whatIf, const Recipe& pinned, Planner& planner, Planner* withoutHoldout,
                      const TuneOptions& options, const MeasuredTimes* measured, const Feeds& feeds,
                      const std::function<Tuning(Tuning)>& checkOnHoldout,
                      const std::function<void(const Tuning&)>& partial, const Progress& progress);

}  // namespace ql
