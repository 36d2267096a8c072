#pragma once

#include "core/quant/solve/site_problem.h"
#include "core/quant/solve/solution.h"

namespace ql {

/// Runs smoothing, GPTQ and bias correction on one site, and quantizes its layers' weights accordingly. A layer that no
/// step improved is left out of the solution, unless its weights are blockwise.
SiteSolution solveSite(const Sites& sites, const SiteProblem& problem, const Progress& progress);

}  // namespace ql
