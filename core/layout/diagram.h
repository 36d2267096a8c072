// The boxes and edges to draw for one graph of a model. Constants are shown inside the nodes that read them.
#pragma once

#include "core/layout/layout.h"
#include "core/model/scopes.h"
#include "core/quant/formats/precision.h"

namespace ql {

struct DiagramOptions {
    GraphId graph = kMainGraph;
    /// Draws each scope as a single box, except for the scopes in `unfolded`.
    bool foldsScopes = false;
    std::set<ScopeId> unfolded;
    bool foldsConversions = true;  // Q, DQ and Cast nodes become marks on the box before them
    bool hidesShapes = false;      // leaves out the nodes that compute only with shapes
    /// Draws many inputs or outputs whose names differ only from their first digit on, such as a cache, as one box.
    bool foldsPorts = true;

    /// Returns the default options for a graph. The scopes of a large graph are folded, except those that hold most of
    /// the graph and do not repeat.
    static DiagramOptions suiting(const Scopes& scopes, GraphId graph);
    bool operator==(const DiagramOptions&) const = default;
};

struct Diagram {
    struct Box {
        std::vector<NodeId> nodes;  // empty for the box of a graph input or output
        ScopeId scope;              // the scope, if the box is a folded block
        TensorId tensor;            // the graph input or output, or else the last node's first output
        std::string title;
        std::vector<std::string> lines;      // a node's constants and subgraphs, or a summary of a block
        std::string conversions;             // the folded conversions of the output, such as `Q·DQ`
        Precision stored = Precision::Fp32;  // the precision in which the node computes in the file
        int64_t ports = 0;                   // how many inputs or outputs are folded into the box, if several are

        /// Returns the box's node, or an invalid id unless the box holds exactly one node.
        NodeId node() const { return nodes.size() == 1 ? nodes.front() : NodeId(); }
    };

    /// `scopes` may be null unless `options.foldsScopes` is set.
    Diagram(const Model& model, const Scopes* scopes, const DiagramOptions& options);

    std::vector<Box> boxes;
    std::vector<layout::Edge> edges;
    IdVector<NodeId, int> boxOf;  // the index of each node's box; -1 for a node that is not drawn
};

/// Returns the sets of inputs or outputs that are drawn as one, each under what its names start with.
std::map<std::string, std::vector<TensorId>> bundlesOf(const Model& model, const std::vector<TensorId>& ports);

/// Describes a constant input of the node by its name and shape, such as `W 64×3×3×3`. A float scalar or a few integers
/// are shown by value instead, such as `max = 6`.
std::string describeConstant(const Model& model, const Node& node, size_t input);

}  // namespace ql
