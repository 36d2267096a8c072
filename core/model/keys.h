#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns a hash of what the node computes from its inputs: its operator, opset, attributes and numbers of inputs and
/// outputs. The hash leaves out node and tensor names, and the contents of subgraphs.
Key operatorKey(const Node& node);

}  // namespace ql
