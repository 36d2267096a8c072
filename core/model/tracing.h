#pragma once

#include "core/model/topology.h"

namespace ql {

enum class Trace : uint8_t { Producers, Consumers, Upstream, Downstream, SameOperator, Between };

/// Returns the nodes that are related to `nodes` in the way that `how` says, except those that compute constants.
/// `constant` is the result of constantTensors(). Upstream and Downstream are transitive, include `nodes` themselves,
/// and reach into and out of subgraphs. Between gives the nodes that are both.
std::vector<NodeId> trace(const Model& model, const Uses& uses, const IdVector<TensorId, bool>& constant,
                          const std::vector<NodeId>& nodes, Trace how);

}  // namespace ql
