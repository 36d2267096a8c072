#pragma once

#include "core/engine/session.h"
#include "core/model/editor.h"
#include "core/model/topology.h"

namespace ql {

/// Runs a model and a quantized copy of it side by side on many feeds, a few nodes at a time. Layers can so be
/// quantized one after another, each with the inputs that the layers before it leave. Only the tensors that a later
/// node still needs are kept.
class PairedRun {
public:
    /// One tensor's values in one feed.
    struct Pair {
        Tensor exact, quantized;
    };

    /// `model` must outlive the run. There must be a feed.
    PairedRun(const Model& model, const std::vector<Feed>& feeds, Engine engine);

    /// Computes these tensors of the main graph, and what they depend on. Those of the last call may be dropped.
    void advanceTo(const std::vector<TensorId>& wanted, const Progress& progress);
    /// The values of a tensor that was wanted last, for each feed.
    const std::vector<Pair>& valuesOf(TensorId id) const { return live_.at(id); }

    /// Gives a MatMul or Gemm that has not run yet other weights in the copy. A valid `bias` is added to its result.
    void quantize(NodeId layer, const Tensor& weights, const Tensor& bias);

private:
    /// Marks the nodes that the tensors need as run, and returns those that were not yet.
    std::vector<NodeId> takeNodesFor(std::vector<TensorId> tensors);
    bool isNeeded(TensorId id, const std::vector<TensorId>& wanted) const;

    const Model& model_;
    Model copy_;
    Editor editor_;
    Engine engine_;
    Uses uses_;
    IdVector<TensorId, bool> constant_;
    IdVector<NodeId, bool> hasRun_;
    size_t feeds_;
    std::map<TensorId, std::vector<Pair>> live_;
    std::map<NodeId, TensorId> replaced_;  // the copy's own weights, of the layers that have not run yet
};

}  // namespace ql
