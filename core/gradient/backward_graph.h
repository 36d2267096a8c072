// Rewrites a stretch of a model into the graph of its gradient.
#pragma once

#include <span>

#include "core/gradient/graph_writer.h"

namespace ql {

/// Where a gradient is wanted: at a tensor, or with `reader` only the part of its gradient that comes through that
/// node.
struct GradientPoint {
    TensorId tensor;
    NodeId reader;

    auto operator<=>(const GradientPoint&) const = default;
};

/// What one forward pass has left behind.
struct ForwardTrace {
    IdVector<TensorId, ValueType> types;  // of each tensor that was computed, with its real shape
    IdVector<TensorId, Tensor> values;    // invalid for those that were not kept
};

/// What the stretches of one model hand on to each other as they are rewritten, from the last to the first.
struct GradientFlow {
    IdVector<TensorId, bool> isWanted;  // a point is at this tensor or upstream of it
    std::set<GradientPoint> points;
    std::set<TensorId> pending;  // the tensors that a later stretch, or the caller, has a gradient for
    /// For a tensor whose gradient would be incomplete, the node downstream of it that has no rule.
    IdVector<TensorId, NodeId> blockers;
};

/// The gradient of one stretch of nodes, for the shapes of one trace.
struct BackwardGraph {
    /// `nodes` are of the main graph, in topological order.
    BackwardGraph(const Model& forward, std::span<const NodeId> nodes, const ForwardTrace& trace, GradientFlow& flow);

    /// One input of the graph: the forward value of a tensor, or its pending gradient.
    struct Input {
        TensorId tensor;
        bool isGradient;
    };

    Model model;
    std::vector<Input> inputs;
    /// For each output of `model`, the earlier tensor whose gradient it must be added to.
    std::vector<TensorId> outputs;
    std::multimap<TensorId, GradientPoint> points;  // by the tensor of `model` that holds the point's gradient
    std::map<TensorId, Key> assumed;                // the forward values that the graph holds for
};

}  // namespace ql
