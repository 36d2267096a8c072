// Keys by which a project that lasts can tell that its model or its samples have changed.
#pragma once

#include "core/quant/recipe/recipe.h"
#include "core/samples/samples.h"

namespace ql {

/// Returns a key that changes if the recipe names another model or other class names, or if one of their files changes.
Key stampOf(const Model& model, const Recipe& recipe);

/// Returns a key that changes if a file of the samples does, or an array that Python code has given for them.
Key contentsOf(const Samples& samples, const SampleOptions& options, const Progress& progress);

}  // namespace ql
