#pragma once

#include "core/quant/recipe/recipe.h"

namespace ql {

/// Returns `second`, with the picture, sound and text settings that it leaves unspecified taken from `first`. When two
/// recipes are compared, each prepares the raw samples with its own settings.
Recipe withPreparationOf(const Recipe& first, Recipe second);

/// Whether both recipes turn the same pictures, clips or text into the same feeds.
bool prepareAlike(const Recipe& first, const Recipe& second);

}  // namespace ql
