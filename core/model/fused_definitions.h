#pragma once

#include "core/model/model.h"

namespace ql {

/// Gives a function body of standard operators to each node that hides weights from the quantizer: the fused operators
/// that ONNX Runtime's optimiser writes, and an Einsum with a constant operand. Such a node then counts as a function
/// call. A node is left alone if the body would not reproduce its attributes exactly. Returns whether any node was
/// given a body.
bool defineFusedOperators(Model& model);

}  // namespace ql
