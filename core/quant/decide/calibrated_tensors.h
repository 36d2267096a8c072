#pragma once

#include "core/model/model.h"
#include "core/quant/recipe/recipe.h"

namespace ql {

/// Returns the tensors whose statistics are needed to quantize with this recipe. The list is empty if the recipe
/// quantizes nothing.
std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe);

}  // namespace ql
