#pragma once

#include "core/analysis/attempts.h"
#include "core/analysis/findings.h"
#include "core/analysis/what_if.h"

namespace ql {

/// A recipe's quality without a finding's remedy and with it, on the same feeds.
struct RemedyGain {
    Quality before, after;
    size_t feeds = 0;
};

/// Tries each remedy that is an edit of the recipe, on the feeds that a ranking would take.
void measureRemedies(WhatIf& whatIf, const Recipe& recipe, Planner& planner, const std::vector<Finding>& findings,
                     const std::function<void(const Finding&, const RemedyGain&)>& observe,
                     const Progress& progress = {});

}  // namespace ql
