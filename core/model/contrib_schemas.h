// Type and shape inference for the ONNX Runtime contrib operators that published language models use, and for a few
// other operators that libonnx may not define.
#pragma once

#include "core/model/schema_lookup.h"

namespace ql {

/// Returns a schema that holds nothing but an inference function, or null if the operator is not covered here. The
/// schema lives as long as the program.
const onnx::OpSchema* contribSchema(const std::string& op, const std::string& domain);

}  // namespace ql
