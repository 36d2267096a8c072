#pragma once

#include "core/quant/recipe/recipe.h"
#include "core/task/stated_steps.h"

namespace ql {

/// The samples that a user names for one job, and the steps for preparing them, which go on top of a recipe.
struct DataOptions {
    /// A recipe's labels and further samples belong to its own samples, so they are kept only if those are named again.
    /// The recipe's model tells where the side files are.
    void applyTo(Recipe& recipe, const Progress& progress) const;

    DataFiles files;  // its `model` and `maxSamples` are not used
    StatedSteps steps;
};

}  // namespace ql
