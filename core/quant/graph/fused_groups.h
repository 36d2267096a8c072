#pragma once

#include "core/model/model.h"

#include "core/model/topology.h"

namespace ql {

/// Partitions a model into the groups of nodes that runtimes fuse. A group is a Conv, MatMul or Gemm with the
/// per-channel scaling, bias and Relu or Clip after it, or an Add with the Relu or Clip after it. Every other node is a
/// group by itself. The nodes of a group are selected, quantized and ranked together.
struct FusedGroups {
    explicit FusedGroups(const Model& model);

    /// The nodes of the group that `id` is in, from first to last.
    const std::vector<NodeId>& of(NodeId id) const { return members[head[id]]; }

    /// For each node, the first node of its group.
    IdVector<NodeId, NodeId> head;
    IdVector<NodeId, std::vector<NodeId>> members;  // for a head, the nodes of its group; empty for other nodes
    std::map<NodeId, size_t> mainBranches;  // for a residual Add, the index of the Conv input, not the skip input
};

/// Returns the fused groups of a model whose functions are not inlined yet. It inlines them in a copy.
FusedGroups fusedGroupsOf(const Model& source);

/// Whether `member`, a node of the group that starts with `layer`, is folded into that layer's weights and bias.
bool foldsInto(const Node& layer, const Node& member);

/// Whether the node is an embedding: a Gather of rows from a constant float matrix, which may be behind a Transpose,
/// Identity or Cast. A matrix with fewer than 8 rows or columns does not count.
bool isEmbedding(const Model& model, const Node& node);

/// Returns the indices of the inputs that a group's first node reads quantized under INT8. A layer's bias is not
/// included.
std::vector<size_t> quantizedInputs(const Model& model, const Node& head);

}  // namespace ql
