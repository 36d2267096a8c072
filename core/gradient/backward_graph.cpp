#include "core/gradient/backward_graph.h"

#include <ranges>

#include "core/gradient/rules.h"
#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

class Rewriter final : public Adjoint {
public:
    Rewriter(const Model& forward, const ForwardTrace& trace, GradientFlow& flow, BackwardGraph& result)
        : forward_(forward), trace_(trace), flow_(flow), result_(result) {}

    void rewrite(NodeId id) {
        current_ = id;
        given_.clear();
        NodeId blocker;
        bool hasGradient = false;
        for (const TensorId output : node().outputs) {
            if (!output.valid()) continue;
            if (flow_.pending.erase(output) > 0) addTo(output, addInput(output, true));
            if (flow_.blockers[output].valid()) blocker = flow_.blockers[output];
            if (flow_.blockers[output].valid() || !gradients_.contains(output)) continue;
            hasGradient = true;
            watch({output}, gradients_.at(output));
        }
        if (hasGradient && !blocker.valid() && !applyRule()) blocker = id;
        if (blocker.valid()) {
            for (const TensorId input : readsOf(forward_, id))
                if (flow_.isWanted[input] && !flow_.blockers[input].valid()) flow_.blockers[input] = blocker;
        } else {
            passOnGradients();
        }
        for (const TensorId output : node().outputs) gradients_.erase(output);
    }

    void finish() {
        result_.model = graph_.model();
        for (const auto& [tensor, gradient] : gradients_) {
            result_.model[kMainGraph].outputs.push_back(gradient.id);
            result_.outputs.push_back(tensor);
            flow_.pending.insert(tensor);
        }
    }

    const Node& node() const override { return forward_[current_]; }
    GraphWriter& graph() override { return graph_; }
    Wire g(size_t output) const override {
        const auto found = gradients_.find(node().output(output));
        return found != gradients_.end() ? found->second : Wire();
    }
    Wire x(size_t input) override { return wireOf(node().input(input)); }
    Wire y(size_t output) override { return wireOf(node().output(output)); }
    Wire beforeTranspose(size_t input) override {
        const TensorId stored = matrixBeforeTranspose(forward_, node().input(input));
        return stored.valid() ? wireOf(stored) : Wire();
    }
    Shape shapeOfX(size_t input) const override { return typeOf(node().input(input)).sizes(); }
    Shape shapeOfY(size_t output) const override { return typeOf(node().output(output)).sizes(); }
    Tensor valueOf(size_t input) override {
        const TensorId id = node().input(input);
        if (const Weight* weight = forward_.weightOf(id)) return weight->value();
        if (!id.valid() || !trace_.values[id].valid()) unsupported("its parameters need a gradient too");
        const Tensor value = trace_.values[id].on(nullptr);
        result_.assumed[id] = Key().with(value);
        return value;
    }
    bool wants(size_t input) const override {
        const TensorId id = node().input(input);
        return id.valid() && flow_.isWanted[id] && typeOf(id).element == DType::Float32;
    }
    void give(size_t input, const Wire& gradient) override {
        const Shape shape = shapeOfX(input);
        given_[input] = summedTo(expanded(gradient, broadcastShapes(gradient.shape(), shape)), shape);
    }

private:
    ValueType typeOf(TensorId id) const {
        if (!id.valid()) unsupported("the rule needs a tensor that the node omits");
        const Weight* weight = forward_.weightOf(id);
        return weight != nullptr ? ValueType::of(weight->type(), weight->shape()) : trace_.types[id];
    }

    Wire addInput(TensorId id, bool isGradient) {
        const ValueType type = typeOf(id);
        result_.inputs.push_back({id, isGradient});
        return graph_.input(type.element, type.sizes());
    }

    Wire wireOf(TensorId id) {
        if (!wires_.contains(id))
            wires_[id] = forward_.weightOf(id) != nullptr ? graph_.constant(forward_[id].weight) : addInput(id, false);
        return wires_.at(id);
    }

    void addTo(TensorId id, const Wire& gradient) {
        const auto [entry, isNew] = gradients_.try_emplace(id, gradient);
        if (!isNew) entry->second = entry->second + gradient;
    }

    void watch(GradientPoint point, const Wire& gradient) {
        if (flow_.points.contains(point)) result_.points.emplace(gradient.id, point);
    }

    /// Returns false unless every input that needs a gradient has got one. An empty tensor needs none.
    bool applyRule() {
        const auto needsGradient = [&](TensorId id) {
            return id.valid() && flow_.isWanted[id] && isFloat(typeOf(id).element) &&
                   elementCount(typeOf(id).sizes()) > 0;
        };
        const std::vector<TensorId> reads = readsOf(forward_, current_);
        if (std::ranges::none_of(reads, needsGradient)) return true;
        const GradientRule* rule = gradientRuleFor(node());
        if (rule == nullptr) return false;
        try {
            rule->write(*this);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Unsupported) throw;
            return false;
        }
        return std::ranges::all_of(std::views::iota(size_t{0}, node().inputs.size()), [&](size_t i) {
            return !needsGradient(node().inputs[i]) || (wants(i) && given_.contains(i));
        });
    }

    void passOnGradients() {
        std::map<TensorId, Wire> sums;  // a node may read one tensor twice
        for (const auto& [input, gradient] : given_) {
            if (!wants(input)) continue;
            const auto [entry, isNew] = sums.try_emplace(node().inputs[input], gradient);
            if (!isNew) entry->second = entry->second + gradient;
        }
        for (const auto& [tensor, gradient] : sums) {
            watch({tensor, current_}, gradient);
            addTo(tensor, gradient);
        }
    }

    const Model& forward_;
    const ForwardTrace& trace_;
    GradientFlow& flow_;
    BackwardGraph& result_;
    GraphWriter graph_;
    NodeId current_;
    std::map<size_t, Wire> given_;        // by the index of the current node's input
    std::map<TensorId, Wire> gradients_;  // the sums so far, of the tensors whose producers are still to come
    std::map<TensorId, Wire> wires_;      // the forward values that the graph reads
};

}  // namespace

BackwardGraph::BackwardGraph(const Model& forward, std::span<const NodeId> nodes, const ForwardTrace& trace,
                             GradientFlow& flow) {
    Rewriter rewriter(forward, trace, flow, *this);
    for (const NodeId id : std::views::reverse(nodes)) rewriter.rewrite(id);
    rewriter.finish();
}

}  // namespace ql
