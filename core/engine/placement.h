// Decides which of a step's inputs are moved to the device. An operator has one implementation for all devices: the
// kernels that it calls run wherever their operands are.
#pragma once

#include "core/engine/plan.h"

namespace ql {

/// Marks the tensors that stay on the CPU: constants, values computed from shapes, and indices and lengths computed
/// from the model's integer inputs. The CPU needs these values to launch kernels, and would have to wait for the device
/// if they were computed there.
IdVector<TensorId, bool> shapeArithmetic(const Model& model);

/// Returns where the step's inputs must be. `isShape` is the result of shapeArithmetic().
Placement placementOf(const Model& model, const Step& step, const IdVector<TensorId, bool>& isShape);

}  // namespace ql
