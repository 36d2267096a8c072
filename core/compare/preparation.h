#pragma once

#include "core/quant/recipe/recipe.h"

namespace ql {

/// When two recipes are compared, each prepares the raw samples in its own way. Returns `second` with the settings
/// that it leaves open taken from `first`.
Recipe withPreparationOf(const Recipe& first, Recipe second);

/// Whether both recipes turn the same pictures, clips or text into the same feeds.
bool prepareAlike(const Recipe& first, const Recipe& second);

}  // namespace ql
