#pragma once

#include "core/model/model.h"
#include "core/support/isolation.h"

namespace ql {

/// Completes each tensor's type and shape, as far as they can be known. Returns a sentence on why ONNX's inference did
/// not finish, or nothing.
std::string inferTypes(Model& model);

extern const IsolatedTask kInferShapes;

}  // namespace ql
