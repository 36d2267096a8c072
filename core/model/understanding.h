// Whether Quantlens knows all that a node asks for. A node that it does not understand gets no native kernel, fusion,
// function body or rewrite: ONNX Runtime computes it as it stands, or it is refused.
#pragma once

#include "core/model/node.h"

namespace ql {

/// A phrase on the first thing that is not known of the node, such as "its attribute 'gain' is not known": its opset,
/// its operator, an attribute, an attribute's value, an input or an output. Empty if the node is fully understood.
std::string whyNotUnderstood(const Node& node);

inline bool isUnderstood(const Node& node) { return whyNotUnderstood(node).empty(); }

/// Like whyNotUnderstood(), but a node in a newer opset is judged as if its operator had not changed. That is enough to
/// draw it and to count its work.
std::string unknownPartOf(const Node& node);

}  // namespace ql
