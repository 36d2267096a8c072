// Decides whether Quantlens understands a node, meaning that it knows the node's opset, operator, attributes, inputs
// and outputs. A node that is not understood gets no native kernel, fusion, function body or rewrite: ONNX Runtime
// computes it unchanged, or it is refused.
#pragma once

#include "core/model/node.h"

namespace ql {

/// Returns a phrase about the first part of the node that is unknown, such as "its attribute 'gain' is not known". The
/// part may be the opset, the operator, an attribute, an attribute's value, an input or an output. Returns an empty
/// string if the node is fully understood.
std::string whyNotUnderstood(const Node& node);

inline bool isUnderstood(const Node& node) { return whyNotUnderstood(node).empty(); }

/// Like whyNotUnderstood(), but a node in a newer opset is judged as if its operator had not changed. That is enough
/// for drawing the node and counting its operations.
std::string unknownPartOf(const Node& node);

}  // namespace ql
