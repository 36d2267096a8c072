#pragma once

#include "core/model/model.h"
#include "core/quant/recipe/recipe.h"

namespace ql {

/// The tensors whose statistics quantizing with this recipe reads. It is empty if the recipe quantizes nothing.
std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe);

}  // namespace ql
