// Helpers for the few files that read libonnx's operator schemas. They are apart from schema.h because libonnx's header
// is slow to compile.
#pragma once

#include <onnx/defs/schema.h>

#include "core/model/node.h"

namespace ql {

using Parameters = std::vector<onnx::OpSchema::FormalParameter>;

inline const onnx::OpSchema* schemaOf(const Node& node, int opset) {
    return onnx::OpSchemaRegistry::Schema(node.op, opset, node.domain);
}

/// Returns the formal parameter for input or output `i`. An index past the end maps to the last parameter, which may be
/// variadic.
inline const onnx::OpSchema::FormalParameter& parameter(const Parameters& parameters, size_t i) {
    return parameters[std::min(i, parameters.size() - 1)];
}

}  // namespace ql
