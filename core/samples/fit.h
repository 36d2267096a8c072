// Matches what a file holds to what a model takes. Where there is a doubt, an error gives the cause and the remedy.
#pragma once

#include "core/model/model.h"
#include "core/samples/npy.h"

namespace ql {

/// The array for each input: by name, or the only one for a model of one input. Others are ignored. An input
/// that is supplied may have none.
std::vector<std::optional<Array>> arraysForInputs(const Model& model, const std::vector<Array>& arrays);

/// Checks the shape, and converts the type where no value changes its meaning.
Tensor fitInput(const Value& input, const Tensor& given);

}  // namespace ql
