#pragma once

#include "core/quant/solve/site_problem.h"
#include "core/quant/solve/solution.h"

namespace ql {

/// Runs smoothing, GPTQ and bias correction on one site, and rounds its layers' weights as they have chosen.
SiteSolution solveSite(const Sites& sites, const SiteProblem& problem, const Progress& progress);

}  // namespace ql
