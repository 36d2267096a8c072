// What to draw for one graph of a model. Constants fold into the nodes that read them.
#pragma once

#include "core/layout/layout.h"
#include "core/model/scopes.h"
#include "core/quant/formats/precision.h"

namespace ql {

struct DiagramOptions {
    GraphId graph = kMainGraph;
    bool foldsScopes = false;
    std::set<ScopeId> unfolded;
    bool foldsConversions = true;  // Q, DQ and Cast nodes become marks on the box before them
    bool hidesShapes = false;      // the nodes that compute only with shapes

    /// A large graph is folded, but for the scopes that hold most of it and do not repeat.
    static DiagramOptions suiting(const Scopes& scopes, GraphId graph);
    bool operator==(const DiagramOptions&) const = default;
};

struct Diagram {
    struct Box {
        std::vector<NodeId> nodes;  // none for an input or an output
        ScopeId scope;              // of a folded block
        TensorId tensor;            // that input or output, or the last node's first result
        std::string title;
        std::vector<std::string> lines;      // its constants and then its subgraphs, or a block's contents
        std::string conversions;             // of its result, such as `Q·DQ`
        Precision stored = Precision::Fp32;  // that the file has it compute in

        /// Invalid unless it is a single node.
        NodeId node() const { return nodes.size() == 1 ? nodes.front() : NodeId(); }
    };

    /// `scopes` may be null if none are folded.
    Diagram(const Model& model, const Scopes* scopes, const DiagramOptions& options);

    std::vector<Box> boxes;
    std::vector<layout::Edge> edges;
    IdVector<NodeId, int> boxOf;  // -1 for a node that is not drawn
};

/// `W 64×3×3×3`, or for a few values, `max = 6`.
std::string describeConstant(const Model& model, const Node& node, size_t input);

}  // namespace ql
