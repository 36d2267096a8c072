#pragma once

#include "core/model/topology.h"

namespace ql {

enum class Trace : uint8_t { Producers, Consumers, Upstream, Downstream, SameOperator };

/// The nodes that these lead to, without constants. Upstream and downstream include the nodes themselves, and reach
/// into and out of subgraphs.
std::vector<NodeId> trace(const Model& model, const Uses& uses, const IdVector<TensorId, bool>& constant,
                          const std::vector<NodeId>& nodes, Trace how);

}  // namespace ql
