#include "core/engine/plan.h"

#include <set>

#include "core/engine/fusion.h"
#include "core/model/understanding.h"

namespace ql {
namespace {

class Planner {
public:
    Planner(const Model& model, const PlanRequest& request)
        : model_(model),
          request_(request),
          uses_(model),
          given_(model.values.size()),
          wanted_(request.observed),
          needed_(model.values.size()),
          hasLastUse_(model.values.size()),
          holdsObserved_(model.nodes.size()) {
        plan_.graphs.resize(model.graphs.size());
        plan_.constant = constantTensors(model);
        for (const TensorId id : request.streamed.ids())
            plan_.constant[id] = plan_.constant[id] && !request.streamed[id];
        const auto varies = [&](TensorId id) { return id.valid() && !plan_.constant[id]; };
        for (const NodeId id : liveNodes(model))
            for (const TensorId output : model[id].outputs)
                if (output.valid() && plan_.constant[output] && std::ranges::any_of(model[id].inputs, varies))
                    plan_.constant[output] = false;
        for (const TensorId id : request.inputs) given_[id] = true;
        for (const TensorId id : request.outputs) wanted_[id] = true;
        for (const TensorId id : model.values.ids()) {
            if (!request.observed[id]) continue;
            needed_[id] = true;
            for (NodeId owner = model[model[id].graph].owner; owner.valid(); owner = model[model[owner].graph].owner)
                holdsObserved_[owner] = true;
            if (plan_.constant[id] || given_[id] || !model[id].producer.valid())
                plan_.graphs[model[id].graph].observedAtStart.push_back(id);
        }
    }

    ExecutionPlan finish() {
        planGraph(kMainGraph, request_.outputs);
        return std::move(plan_);
    }

private:
    bool isNeeded(NodeId id) const {
        return holdsObserved_[id] || std::ranges::any_of(model_[id].outputs, [&](TensorId output) {
                   return output.valid() && needed_[output] && !given_[output] && !model_[output].weight;
               });
    }

    Step chooseStep(NodeId id) const {
        const FusionSite site{model_, uses_, plan_.constant, given_, wanted_, request_.isOnCpu};
        if (site.nativeProducer(model_[id].output()).valid())
            for (const auto fuser :
                 {fuseIntegerProduct, fuseFloatProduct, fuseAttention, fuseIntegerMovement, fuseElementwise})
                if (std::optional<Step> step = fuser(site, id)) return std::move(*step);
        return stepFor(model_, id);
    }

    /// Plans one graph, and recursively its subgraphs. Returns the outer-scope tensors that the graph reads.
    std::set<TensorId> planGraph(GraphId graph, const std::vector<TensorId>& outputs) {
        GraphPlan& plan = plan_.graphs[graph];
        plan.outputs = outputs;
        std::set<TensorId> outer;
        const auto need = [&](const std::vector<TensorId>& tensors) {
            for (const TensorId id : tensors) {
                if (!id.valid()) continue;
                needed_[id] = true;
                if (model_[id].graph != graph) outer.insert(id);
            }
        };
        need(outputs);
        for (auto id = model_[graph].nodes.rbegin(); id != model_[graph].nodes.rend(); ++id) {
            if (!isNeeded(*id)) continue;
            Step step = chooseStep(*id);
            for (const GraphId inner : model_[*id].subgraphs())
                for (const TensorId read : planGraph(inner, model_[inner].outputs)) step.captures.push_back(read);
            need(step.inputs);
            need(step.captures);
            const bool isConstant = std::ranges::any_of(
                step.outputs, [&](TensorId output) { return output.valid() && plan_.constant[output]; });
            (isConstant ? plan.constants : plan.steps).push_back(std::move(step));
        }
        findLastUses(graph, plan);
        std::ranges::reverse(plan.constants);
        std::ranges::reverse(plan.steps);
        return outer;
    }

    /// Decides when each tensor is released. The steps are still in reverse order here, so the first step that mentions
    /// a tensor is the last to use it.
    void findLastUses(GraphId graph, GraphPlan& plan) {
        const auto claim = [&](const std::vector<TensorId>& tensors, bool constantsToo,
                               std::vector<TensorId>& dropped) {
            for (const TensorId id : tensors) {
                if (!id.valid() || model_[id].graph != graph || hasLastUse_[id] || request_.streamed[id]) continue;
                hasLastUse_[id] = true;
                if (!plan_.constant[id] || (constantsToo && !wanted_[id])) dropped.push_back(id);
            }
        };
        claim(plan.outputs, false, plan.deadAtEnd);
        for (std::vector<Step>* steps : {&plan.steps, &plan.constants}) {
            for (Step& step : *steps) {
                claim(step.outputs, steps == &plan.constants, step.dead);
                claim(step.captures, false, step.dead);
                claim(step.inputs, steps == &plan.constants, step.lastInputs);
            }
        }
        claim(graph == kMainGraph ? request_.inputs : model_[graph].inputs, false, plan.deadAtEnd);
    }

    const Model& model_;
    const PlanRequest& request_;
    Uses uses_;
    ExecutionPlan plan_;
    IdVector<TensorId, bool> given_, wanted_, needed_, hasLastUse_;
    IdVector<NodeId, bool> holdsObserved_;
};

}  // namespace

NodeId FusionSite::nativeProducer(TensorId tensor) const {
    if (!tensor.valid() || constant[tensor] || given[tensor]) return {};
    const NodeId id = model[tensor].producer;
    return id.valid() && nativeOperator(model, model[id]) != nullptr ? id : NodeId();
}

NodeId FusionSite::dequantizer(TensorId tensor) const {
    const NodeId id = tensor.valid() && !given[tensor] ? model[tensor].producer : NodeId();
    if (!id.valid() || !model[id].is("DequantizeLinear") || !isUnderstood(model[id])) return {};
    const Node& node = model[id];
    const bool isPlain = isByte(model.typeOf(node.input(0))) && model.typeOf(tensor) == DType::Float32 &&
                         node.integer("block_size", 0) == 0;
    return isPlain ? id : NodeId();
}

Step stepFor(const Model& model, NodeId id) {
    return {.subject = id,
            .nodes = {id},
            .inputs = model[id].inputs,
            .outputs = model[id].outputs,
            .op = nativeOperator(model, model[id])};
}

ExecutionPlan makePlan(const Model& model, const PlanRequest& request) { return Planner(model, request).finish(); }

}  // namespace ql
