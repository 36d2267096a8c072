#pragma once
// Cuts some nodes out of a model, as a model of their own.

#include "core/model/model.h"

namespace ql {

/// Nodes of the main graph, with the tensors through which they are joined to the rest.
struct Excerpt {
    /// Takes the nodes that lead to a tensor of `to`, and that depend on one of `from`. An empty `from` stands for the
    /// model's inputs, and an empty `to` for those of its outputs that depend on `from`. Any other activation that the
    /// nodes read, such as a mask, becomes an input too. Throws if a tensor is on no such path.
    static Excerpt between(const Model& model, const std::vector<TensorId>& from, std::vector<TensorId> to);

    /// Takes these nodes. One in a subgraph stands for the node of the main graph that holds it.
    static Excerpt of(const Model& model, const std::vector<NodeId>& chosen);

    /// Returns the excerpt as a model, which shares the source's ids and weights. It computes its own constants.
    Model modelFrom(const Model& source) const;

    std::vector<NodeId> nodes;  // in topological order, without those that compute constants
    std::vector<TensorId> inputs, outputs;
};

/// Returns the main graph's tensor of this name, or else the first output of the node with this label.
TensorId tensorNamed(const Model& model, const std::string& name);

}  // namespace ql
