#pragma once

#include "core/model/model.h"

#include "core/model/topology.h"

namespace ql {

/// A product with what folds into its weights, its bias and its activation; or an Add with its activation.
/// They are selected, quantized and ranked together. Every other node is a group by itself.
struct FusedGroups {
    explicit FusedGroups(const Model& model);

    /// The nodes of the group that `id` is in, from first to last.
    const std::vector<NodeId>& of(NodeId id) const { return members[head[id]]; }

    IdVector<NodeId, NodeId> head;
    IdVector<NodeId, std::vector<NodeId>> members;  // of a head
    std::map<NodeId, size_t> mainBranches;  // for a residual Add, the input that is a Conv's result and not the skip
};

/// Of a model whose functions are not inlined yet.
FusedGroups fusedGroupsOf(const Model& source);

/// Whether a member of the group that starts with `product` becomes part of its weights and bias.
bool foldsInto(const Node& product, const Node& member);

/// A Gather of rows from a table of floats that the file holds, perhaps transposed or in another float type.
bool isEmbedding(const Model& model, const Node& node);

/// The inputs that a group's head reads quantized under INT8, but for a product's bias.
std::vector<size_t> quantizedInputs(const Model& model, const Node& head);

}  // namespace ql
