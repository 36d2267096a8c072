#pragma once

#include "core/model/model.h"

namespace ql {

/// In ONNX's text format: the nodes that compute `o0` from `i0` and `i1` by one MatMul. Empty unless one operand is a
/// weight, and the equation is a matrix product between rearranged axes.
std::string einsumDefinition(const Model& model, const Node& einsum);

/// `{1, 2, 3}`, as that format has a tensor's values.
std::string listText(const Shape& values, std::string_view brackets = "{}");

}  // namespace ql
