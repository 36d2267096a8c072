// Computes the gradients of a model's activations, on whatever device the engine has.
#pragma once

#include "core/engine/session.h"
#include "core/gradient/backward_graph.h"

namespace ql {

/// Runs a model forwards and then backwards, one feed at a time.
///
/// The backward pass needs many of the forward pass's activations. If they exceed a budget, the model is cut into
/// stretches. Only the tensors between the stretches are then kept, and each stretch is computed again when its turn
/// comes.
class BackwardPass {
public:
    /// Given the model's outputs, returns the gradient of each. An output that does not count gets an invalid tensor.
    using Seed = std::function<std::vector<Tensor>(const std::vector<Tensor>& outputs)>;
    /// Receives a point's gradient. `values` holds the forward values of this point's tensor and of the points just
    /// upstream of it. Any of them may be on the engine's device, and in any layout.
    using Visit = std::function<void(GradientPoint, const Tensor& gradient, const IdVector<TensorId, Tensor>& values)>;

    /// `model` must compute in float32 and have its functions inlined. Points outside its main graph get no gradient.
    BackwardPass(Model model, const std::set<GradientPoint>& points, Engine engine, uint64_t budget);
    ~BackwardPass();

    /// Visits each point that the seeded outputs depend on, unless blockerOf() has a node for it.
    void run(const Feed& feed, const Seed& seed, const Visit& visit, const Progress& progress = {});

    /// Returns a node without a gradient rule that lay between the tensor and the outputs in the last run, if one did.
    NodeId blockerOf(TensorId id) const { return blockers_.has(id) ? blockers_[id] : NodeId(); }
    size_t stretches() const;

private:
    struct Stretch;

    void findKeptValues();
    /// Runs the model and fills the trace. Returns nothing if the values to keep did not fit the budget.
    std::optional<std::vector<Tensor>> runForwards(const Feed& feed, bool mayGiveUp, const Progress& progress);
    void cutIntoStretches();
    /// Writes the backward graphs again, unless those of the last run fit this trace too.
    void rewrite(const std::set<TensorId>& seeded);
    void recompute(Stretch& stretch, const Progress& progress);
    void runBackwards(Stretch& stretch, std::map<TensorId, Tensor>& pending, const Visit& visit,
                      const Progress& progress);

    Model model_;
    std::set<GradientPoint> points_;
    Engine engine_;
    uint64_t budget_;
    IdVector<TensorId, bool> isWanted_, isKept_;
    IdVector<TensorId, bool> outlivesStretch_;  // kept from the forward pass even if its stretch is computed again
    std::vector<Stretch> stretches_;
    std::optional<Session> forward_;
    ForwardTrace trace_;
    Key rewrittenFor_;  // the shapes and the seeded outputs of the backward graphs
    IdVector<TensorId, NodeId> blockers_;
};

}  // namespace ql
