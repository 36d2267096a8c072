// Types and shapes of the operators of ONNX Runtime's own that language models are published with.
#pragma once

#include "core/model/schema_lookup.h"

namespace ql {

/// A definition that only infers; null for any other operator.
const onnx::OpSchema* contribSchema(const std::string& op, const std::string& domain);

}  // namespace ql
