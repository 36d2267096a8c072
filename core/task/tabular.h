// What the converters of scikit-learn and of boosted trees put at the two ends of a model.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Whether NaN in this input stands for a missing value, because the model imputes it, tests for it, or is made of
/// trees that have a branch for it.
bool takesMissingValues(const Model& model, TensorId input);

/// Returns the names of the classes that the model's ZipMap gives its probabilities, in the order of their columns. The
/// result is empty if no output comes from a ZipMap.
std::vector<std::string> zipMapClassesOf(const Model& model);

}  // namespace ql
