#pragma once

#include "core/model/model.h"

namespace ql {

/// Rewrites an Einsum as one MatMul with reshaping around it. Returns the nodes in ONNX's text format, with inputs `i0`
/// and `i1` and output `o0`. Returns an empty string unless exactly one operand is a weight and the equation is a
/// matrix product up to a rearrangement of axes.
std::string einsumDefinition(const Model& model, const Node& einsum);

/// Formats integers as a list in ONNX's text format, such as `{1, 2, 3}`. `brackets` holds the opening and the closing
/// character.
std::string listText(const Shape& values, std::string_view brackets = "{}");

}  // namespace ql
