// Queries on how a model's nodes connect. Nothing here recurses along edges, so a long graph cannot overflow the stack.
#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the graphs that are reachable from the main graph, each before the graphs nested in it.
std::vector<GraphId> liveGraphs(const Model& model);

/// Returns the nodes of all reachable graphs in topological order, with a subgraph's nodes just before its owner. Nodes
/// that a pass has removed are left out.
std::vector<NodeId> liveNodes(const Model& model);

/// Returns the node's inputs, and the outer tensors that its subgraphs read. Omitted inputs are left out.
std::vector<TensorId> readsOf(const Model& model, NodeId node);

/// Sorts the graph's nodes topologically, and otherwise keeps their order. Throws if the graph has a cycle.
void sortGraph(Model& model, GraphId graph);

/// The consumers of every tensor at the time of construction. Later edits to the model are not reflected.
struct Uses {
    explicit Uses(const Model& model);

    /// Returns the tensor's only consumer. The result is invalid unless the tensor is read exactly once, by a node in
    /// its own graph, and is not a graph output.
    NodeId soleReader(const Model& model, TensorId tensor) const;

    IdVector<TensorId, std::vector<NodeId>> readers;  // the consumers in any graph, once for each input that reads
    IdVector<TensorId, bool> isOutput;                // whether the tensor is an output of any graph
};

/// Marks the tensors that have the same value in every run: weights, and whatever is computed from weights alone.
IdVector<TensorId, bool> constantTensors(const Model& model);

/// Marks the tensors that are constant, or that depend only on the shapes of other tensors.
IdVector<TensorId, bool> shapeTensors(const Model& model);

}  // namespace ql
