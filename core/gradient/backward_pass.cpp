#include "core/gradient/backward_pass.h"

#include <ranges>

#include "core/gradient/rules.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "kernels/expression.h"

namespace ql {
namespace {

/// Marks the tensors at the points, and those that are computed from their values.
IdVector<TensorId, bool> downstreamOf(const Model& model, const std::set<GradientPoint>& points) {
    IdVector<TensorId, bool> marked(model.values.size());
    for (const GradientPoint& point : points) marked[point.tensor] = model[point.tensor].graph == kMainGraph;
    for (const NodeId id : model[kMainGraph].nodes) {
        if (std::ranges::none_of(readsOf(model, id), [&](TensorId input) { return marked[input]; }) ||
            model[id].isAny({"Shape", "Size"}))
            continue;
        for (const TensorId output : model[id].outputs)
            if (const DType type = model.typeOf(output); output.valid() && (isFloat(type) || !isNumeric(type)))
                marked[output] = true;
    }
    return marked;
}

uint64_t bytesOf(const ValueType& type) {
    return isNumeric(type.element) ? elementCount(type.sizes()) * elementSize(type.element) : 0;
}

}  // namespace

struct BackwardPass::Stretch {
    std::vector<NodeId> nodes;
    std::vector<TensorId> reads, dropped;  // the earlier tensors that it reads, and its own that must be computed again
    std::unique_ptr<Session> forward;
    std::optional<BackwardGraph> graph;
    std::unique_ptr<Session> backward;
    bool isStale = true;  // `backward` is of an earlier graph
};

BackwardPass::BackwardPass(Model model, const std::set<GradientPoint>& points, Engine engine, uint64_t budget)
    : model_(std::move(model)),
      points_(points),
      engine_(std::move(engine)),
      budget_(budget),
      isWanted_(downstreamOf(model_, points)),
      isKept_(model_.values.size()),
      outlivesStretch_(model_.values.size()) {
    findKeptValues();
    SessionOptions options{.leavesResults = true};
    for (const TensorId id : model_.values.ids()) {
        if (isWanted_[id] || isKept_[id]) options.observed.push_back(id);
        outlivesStretch_[id] = isKept_[id];
    }
    stretches_.push_back({model_[kMainGraph].nodes});
    forward_.emplace(model_, engine_, options);
}

BackwardPass::~BackwardPass() = default;

size_t BackwardPass::stretches() const { return stretches_.size(); }

void BackwardPass::findKeptValues() {
    const auto keep = [&](TensorId id) {
        if (id.valid() && model_[id].graph == kMainGraph && !model_[id].weight) isKept_[id] = true;
    };
    const auto isWanted = [&](TensorId id) { return id.valid() && isWanted_[id]; };
    for (const GradientPoint& point : points_) keep(point.tensor);
    for (const NodeId id : model_[kMainGraph].nodes) {
        const Node& node = model_[id];
        const auto wanted = std::ranges::count_if(node.inputs, isWanted);
        const GradientRule* rule = wanted > 0 ? gradientRuleFor(node) : nullptr;
        if (rule == nullptr) continue;
        const bool readsInputs = rule->reads == Reads::Inputs || rule->reads == Reads::Everything ||
                                 (rule->reads == Reads::OtherInputs && (wanted > 1 || node.is("Div")));
        for (const TensorId input : node.inputs)
            if (isWanted(input)
                    ? readsInputs
                    : !(node.is("MatMul") && input == node.input(1) && matrixBeforeTranspose(model_, input).valid()))
                keep(input);
        if (rule->reads == Reads::Outputs || rule->reads == Reads::Everything)
            std::ranges::for_each(node.outputs, keep);
    }
}

std::optional<std::vector<Tensor>> BackwardPass::runForwards(const Feed& feed, bool mayGiveUp,
                                                             const Progress& progress) {
    trace_ = {IdVector<TensorId, ValueType>(model_.values.size()), IdVector<TensorId, Tensor>(model_.values.size())};
    for (const NodeId id : model_[kMainGraph].nodes)
        if (const TensorId stored = matrixBeforeTranspose(model_, model_[id].output()); stored.valid()) {
            const Weight& weight = *model_.weightOf(stored);
            trace_.types[model_[id].output()] = ValueType::of(weight.type(), {weight.shape()[1], weight.shape()[0]});
        }
    // The tensors between the stretches come on top of the budget, which is for the values of one stretch.
    const uint64_t limit = stretches_.size() == 1 ? budget_ : 2 * budget_;
    uint64_t kept = 0;
    const auto observe = [&](TensorId id, const Tensor& value) {
        trace_.types[id] = ValueType::of(value.type(), value.shape());
        if (!outlivesStretch_[id]) return;
        kept += bytesOf(trace_.types[id]);
        if (!mayGiveUp || kept <= limit) trace_.values[id] = value;
    };
    std::vector<Tensor> outputs = forward_->run(feed, observe, progress);
    if (mayGiveUp && kept > limit) return std::nullopt;
    return outputs;
}

void BackwardPass::cutIntoStretches() {
    // Cut from the end, so that the last stretch, which is never computed again, is a full one.
    std::vector<Stretch> stretches(1);
    IdVector<TensorId, size_t> place(model_.values.size());  // 1 for the last stretch; 0 for no node's output
    uint64_t bytes = 0;
    for (const NodeId id : std::views::reverse(model_[kMainGraph].nodes)) {
        uint64_t own = 0;
        for (const TensorId output : model_[id].outputs)
            if (output.valid() && isKept_[output]) own += bytesOf(trace_.types[output]);
        if (own > 0 && bytes > 0 && bytes + own > budget_) {
            stretches.emplace_back();
            bytes = 0;
        }
        bytes += own;
        stretches.back().nodes.push_back(id);
        for (const TensorId output : model_[id].outputs)
            if (output.valid()) place[output] = stretches.size();
    }
    const IdVector<TensorId, bool> constant = constantTensors(model_);
    for (const TensorId id : model_.values.ids())
        outlivesStretch_[id] = isKept_[id] && (place[id] <= 1 || !isWanted_[id]);
    for (size_t i = 0; i < stretches.size(); ++i) {
        std::set<TensorId> reads;
        for (const NodeId id : stretches[i].nodes)
            for (const TensorId input : readsOf(model_, id))
                if (place[input] != i + 1 && !constant[input]) reads.insert(input);
        for (const TensorId id : reads) outlivesStretch_[id] = outlivesStretch_[id] || i > 0 || isKept_[id];
        stretches[i].reads.assign(reads.begin(), reads.end());
        std::ranges::reverse(stretches[i].nodes);
    }
    SessionOptions options{.leavesResults = true};
    for (const TensorId id : model_.values.ids()) {
        if (isKept_[id] && !outlivesStretch_[id]) stretches[place[id] - 1].dropped.push_back(id);
        if (isWanted_[id] || isKept_[id] || outlivesStretch_[id]) options.observed.push_back(id);
    }
    std::ranges::reverse(stretches);
    stretches_ = std::move(stretches);
    rewrittenFor_ = {};
    forward_.emplace(model_, engine_, options);
}

void BackwardPass::rewrite(const std::set<TensorId>& seeded) {
    Shape signature;
    for (const TensorId id : model_.values.ids()) {
        if (!trace_.types[id].dims) continue;
        for (const Dim& dim : *trace_.types[id].dims) signature.push_back(dim.size);
        signature.push_back(seeded.contains(id) ? -2 : -1);
    }
    const Key key = Key().with(Tensor::of(signature));
    const auto holds = [&](const Stretch& stretch) {
        return std::ranges::all_of(stretch.graph->assumed, [&](const auto& entry) {
            return Key().with(trace_.values[entry.first].on(nullptr)) == entry.second;
        });
    };
    if (key == rewrittenFor_ && std::ranges::all_of(stretches_, holds)) return;
    GradientFlow flow{isWanted_, points_, seeded, IdVector<TensorId, NodeId>(model_.values.size())};
    for (Stretch& stretch : std::views::reverse(stretches_)) {
        stretch.graph.emplace(model_, stretch.nodes, trace_, flow);
        stretch.isStale = true;
    }
    blockers_ = std::move(flow.blockers);
    rewrittenFor_ = key;
}

void BackwardPass::recompute(Stretch& stretch, const Progress& progress) {
    if (stretch.dropped.empty()) return;
    if (!stretch.forward)
        stretch.forward = std::make_unique<Session>(
            model_, engine_,
            SessionOptions{.inputs = stretch.reads, .outputs = stretch.dropped, .leavesResults = true});
    std::vector<Tensor> inputs;
    inputs.reserve(stretch.reads.size());
    for (const TensorId id : stretch.reads) inputs.push_back(trace_.values[id]);
    const std::vector<Tensor> values = stretch.forward->run(inputs, {}, progress);
    for (size_t i = 0; i < values.size(); ++i) trace_.values[stretch.dropped[i]] = values[i];
}

void BackwardPass::runBackwards(Stretch& stretch, std::map<TensorId, Tensor>& pending, const Visit& visit,
                                const Progress& progress) {
    const BackwardGraph& graph = *stretch.graph;
    if (graph.inputs.empty()) return;
    recompute(stretch, progress);
    // The earlier session lives until this one has run, so that the weights that it has packed stay in the store.
    std::unique_ptr<Session> earlier;
    if (std::exchange(stretch.isStale, false)) {
        SessionOptions options{.leavesResults = true};
        for (const TensorId id : graph.points | std::views::keys)
            if (options.observed.empty() || options.observed.back() != id) options.observed.push_back(id);
        earlier = std::exchange(stretch.backward, std::make_unique<Session>(graph.model, engine_, options));
    }
    std::vector<Tensor> inputs;
    inputs.reserve(graph.inputs.size());
    for (const auto& [tensor, isGradient] : graph.inputs)
        inputs.push_back(isGradient ? pending.extract(tensor).mapped() : trace_.values[tensor]);
    const auto observe = [&](TensorId id, const Tensor& gradient) {
        for (auto [entry, end] = graph.points.equal_range(id); entry != end; ++entry)
            visit(entry->second, gradient, trace_.values);
    };
    const std::vector<Tensor> gradients = stretch.backward->run(inputs, observe, progress);
    for (size_t i = 0; i < gradients.size(); ++i) {
        Tensor& sum = pending[graph.outputs[i]];
        sum = sum.valid() ? compute(Fn::Add, sum, gradients[i]) : gradients[i];
    }
}

void BackwardPass::run(const Feed& feed, const Seed& seed, const Visit& visit, const Progress& progress) {
    std::optional<std::vector<Tensor>> outputs = runForwards(feed, true, progress);
    if (!outputs) {
        cutIntoStretches();
        outputs = runForwards(feed, false, progress);
    }
    std::map<TensorId, Tensor> pending;
    std::set<TensorId> seeded;
    for (size_t i = 0; const Tensor& gradient : seed(std::exchange(outputs, {}).value_or(std::vector<Tensor>()))) {
        const TensorId id = model_.outputs()[i++];
        if (!gradient.valid() || !isWanted_[id] || trace_.types[id].element != DType::Float32) continue;
        pending[id] = seeded.insert(id).second ? gradient : compute(Fn::Add, pending[id], gradient);
    }
    rewrite(seeded);
    for (Stretch& stretch : std::views::reverse(stretches_)) {
        runBackwards(stretch, pending, visit, progress);
        for (const NodeId id : stretch.nodes)
            for (const TensorId output : model_[id].outputs)
                if (output.valid()) trace_.values[output] = {};
    }
    for (const auto& [id, gradient] : pending)
        if (points_.contains({id}) && !blockers_[id].valid()) visit({id}, gradient, trace_.values);
    trace_.values = {};
}

}  // namespace ql
