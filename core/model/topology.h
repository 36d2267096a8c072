// Questions about how a model's nodes connect. Nothing here recurses along edges.
#pragma once

#include "core/model/model.h"

namespace ql {

/// The graphs that are reachable, each before those inside it.
std::vector<GraphId> liveGraphs(const Model& model);

/// The nodes that are in a graph, with producers first and a subgraph's nodes just before its owner.
std::vector<NodeId> liveNodes(const Model& model);

/// A node's inputs, and the outer tensors that its subgraphs read.
std::vector<TensorId> readsOf(const Model& model, NodeId node);

/// Puts producers before consumers, and otherwise keeps the order. Refuses a cycle.
void sortGraph(Model& model, GraphId graph);

struct Uses {
    explicit Uses(const Model& model);

    /// The one node that reads the tensor, once and in the tensor's own graph; invalid if anything else needs it.
    NodeId soleReader(const Model& model, TensorId tensor) const;

    IdVector<TensorId, std::vector<NodeId>> readers;  // once for each input, in any graph
    IdVector<TensorId, bool> isOutput;                // of any graph
};

/// The tensors that have the same value in every run: weights, and what is computed from them alone.
IdVector<TensorId, bool> constantTensors(const Model& model);

/// The tensors that are constant, or that depend only on the shapes of others.
IdVector<TensorId, bool> shapeTensors(const Model& model);

}  // namespace ql
