#pragma once

#include "core/model/model.h"

namespace ql {

/// Gives a body of plain operators to each node that hides weights from the quantizer: the fused operators that ONNX
/// Runtime's optimiser writes, and an Einsum with a constant operand. The node then counts as the call of a function.
/// One whose attributes the body would not reproduce exactly is left alone. Returns whether there was any.
bool defineFusedOperators(Model& model);

}  // namespace ql
