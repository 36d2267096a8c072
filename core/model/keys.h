#pragma once

#include "core/model/model.h"

namespace ql {

/// Of what the node computes from its inputs: its operator and attributes, but no name. It leaves out what is inside
/// its subgraphs.
Key operatorKey(const Node& node);

}  // namespace ql
