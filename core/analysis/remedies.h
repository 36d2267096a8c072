#pragma once

#include "core/analysis/attempts.h"
#include "core/analysis/findings.h"
#include "core/analysis/what_if.h"

namespace ql {

/// A recipe's quality before and after a finding's remedy is applied, both measured on the same feeds.
struct RemedyGain {
    Quality before, after;
    size_t feeds = 0;
};

/// Measures the effect of each remedy that edits the recipe, and passes it to `observe`. The remedies are tried one at
/// a time, on the feeds that feedsToRankOn() selects.
void measureRemedies(WhatIf& whatIf, const Recipe& recipe, Planner& planner, const std::vector<Finding>& findings,
                     const std::function<void(const Finding&, const RemedyGain&)>& observe,
                     const Progress& progress = {});

}  // namespace ql
