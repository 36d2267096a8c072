// Which of a step's inputs go to the device. An operator's definition is the same everywhere: the kernels that it calls
// run where its operands are.
#pragma once

#include "core/engine/plan.h"

namespace ql {

/// The tensors that stay on the CPU: constants, what is computed from shapes, and the indices and lengths that are
/// computed from the model's integer inputs. The CPU needs those to launch a kernel, and would have to wait for them.
IdVector<TensorId, bool> shapeArithmetic(const Model& model);

/// `isShape` is from shapeArithmetic().
Placement placementOf(const Model& model, const Step& step, const IdVector<TensorId, bool>& isShape);

}  // namespace ql
