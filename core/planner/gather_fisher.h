#pragma once

#include "core/quant/solve/sites.h"
#include "core/quant/statistics/fisher.h"

namespace ql {

/// Runs the source forwards and backwards on the first `feeds` of the samples in spreadOrder(). Of the recipe, it reads
/// only the target and the outputs that count. `sites` gives the layers, as the quantizer sees them.
Fisher gatherFisher(const Model& source, const Sites& sites, const Recipe& recipe, const Samples& samples, size_t feeds,
                    const Engine& engine, const Progress& progress);

}  // namespace ql
