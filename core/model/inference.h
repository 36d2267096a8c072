#pragma once

#include "core/model/model.h"
#include "core/support/isolation.h"

namespace ql {

/// Infers the type and shape of each tensor, as far as they can be known. Returns a sentence that says why ONNX's shape
/// inference did not finish, or an empty string if it did.
std::string inferTypes(Model& model);

/// The task that runs ONNX's shape inference in the helper process.
extern const IsolatedTask kInferShapes;

}  // namespace ql
