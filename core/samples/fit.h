// Matches the arrays of a file to the inputs of a model. A doubtful match is an error that gives cause and remedy.
#pragma once

#include "core/model/model.h"
#include "core/samples/npy.h"

namespace ql {

/// Chooses an array for each of the model's inputs, in their order, by name. If the model needs only one input, that
/// input may instead take the file's only array, or the one named `arr_0`. Other arrays are ignored. An entry is empty
/// if the file lacks an input that can be generated (see isSupplied()); any other missing input is an error.
std::vector<std::optional<Array>> arraysForInputs(const Model& model, const std::vector<Array>& arrays);

/// Returns `given` converted to the input's element type. Throws if the shape does not fit, if a value is NaN, if an
/// integer input cannot hold a value exactly, or if a float input is given uint8, which is probably unscaled pixels.
Tensor fitInput(const Model& model, TensorId id, const Tensor& given);

}  // namespace ql
