// What to draw for one graph of a model. Constants fold into the nodes that read them.
#pragma once

#include "core/layout/layout.h"
#include "core/model/model.h"

namespace ql {

struct Diagram {
    struct Box {
        NodeId node;      // invalid for an input or an output
        TensorId tensor;  // that input or output, or the node's first result
        std::string title;
        std::vector<std::string> lines;  // its constants
    };

    Diagram() = default;
    Diagram(const Model& model, GraphId graph);

    std::vector<Box> boxes;
    std::vector<layout::Edge> edges;
};

/// `W 64×3×3×3`, or for a few values, `max = 6`.
std::string describeConstant(const Model& model, const Node& node, size_t input);

}  // namespace ql
