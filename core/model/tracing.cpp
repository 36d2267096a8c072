#include "core/model/tracing.h"

namespace ql {
namespace {

template <class Visit>
void forEachProducer(const Model& model, NodeId id, const Visit& visit) {
    for (const TensorId input : model[id].inputs) {
        if (!input.valid()) continue;
        if (model[input].producer.valid()) visit(model[input].producer);
        // A subgraph's inputs are supplied by the node that owns the subgraph.
        if (const NodeId owner = model[model[input].graph].owner;
            owner.valid() && !model[input].producer.valid() && !model[input].weight)
            visit(owner);
    }
    for (const GraphId graph : model[id].subgraphs())
        for (const TensorId output : model[graph].outputs)
            if (model[output].producer.valid()) visit(model[output].producer);
}

template <class Visit>
void forEachConsumer(const Model& model, const Uses& uses, NodeId id, const Visit& visit) {
    for (const TensorId output : model[id].outputs) {
        if (!output.valid()) continue;
        std::ranges::for_each(uses.readers[output], visit);
        if (const NodeId owner = model[model[id].graph].owner; owner.valid() && uses.isOutput[output]) visit(owner);
    }
}

}  // namespace

std::vector<NodeId> trace(const Model& model, const Uses& uses, const IdVector<TensorId, bool>& constant,
                          const std::vector<NodeId>& nodes, Trace how) {
    IdVector<NodeId, bool> isFound(model.nodes.size());
    if (how == Trace::Between) {
        for (const NodeId id : trace(model, uses, constant, nodes, Trace::Upstream)) isFound[id] = true;
        std::vector<NodeId> between = trace(model, uses, constant, nodes, Trace::Downstream);
        std::erase_if(between, [&](NodeId id) { return !isFound[id]; });
        return between;
    }
    std::vector<NodeId> found;
    const auto visit = [&](NodeId id) {
        if (!isFound[id] && !(model[id].output().valid() && constant[model[id].output()])) found.push_back(id);
        isFound[id] = true;
    };
    if (how == Trace::SameOperator) {
        std::set<std::string_view> operators;
        for (const NodeId id : nodes) operators.insert(model[id].op);
        for (const NodeId id : model.nodes.ids())
            if (operators.contains(model[id].op)) visit(id);
    } else {
        const bool isTransitive = how == Trace::Upstream || how == Trace::Downstream;
        if (isTransitive) std::ranges::for_each(nodes, visit);
        const std::vector<NodeId>& starts = isTransitive ? found : nodes;
        for (size_t i = 0; i < starts.size(); ++i)  // NOLINT(modernize-loop-convert): it grows
            how == Trace::Producers || how == Trace::Upstream ? forEachProducer(model, starts[i], visit)
                                                              : forEachConsumer(model, uses, starts[i], visit);
    }
    // A view shows the last node of the result, so end with the nodes nearest to where the user started.
    std::ranges::reverse(found);
    return found;
}

}  // namespace ql
