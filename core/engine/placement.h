// Which of a step's inputs go to the device. An operator's definition is the same everywhere: the kernels that it calls
// run where its operands are.
#pragma once

#include "core/engine/plan.h"

namespace ql {

/// `isShape` marks the constants and the shape arithmetic, which stay on the CPU.
Placement placementOf(const Model& model, const Step& step, const IdVector<TensorId, bool>& isShape);

}  // namespace ql
