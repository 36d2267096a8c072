#include "core/model/excerpt.h"

#include <ranges>
#include "core/model/labels.h"
#include "core/model/topology.h"

namespace ql {
namespace {

/// Lists the marked nodes and finds their inputs. `outputs` are kept as they are.
Excerpt excerptOf(const Model& model, const IdVector<NodeId, bool>& isInside, std::vector<TensorId> outputs,
                  const std::vector<TensorId>& cuts = {}) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    Excerpt excerpt{.outputs = std::move(outputs)};
    std::set<TensorId> listed;
    for (const NodeId id : model[kMainGraph].nodes) {
        if (!isInside[id]) continue;
        excerpt.nodes.push_back(id);
        for (const TensorId read : readsOf(model, id)) {
            const NodeId producer = model[read].producer;
            const bool isMadeInside = producer.valid() && isInside[producer];
            require(!isMadeInside || std::ranges::count(cuts, read) == 0,
                    "'{}' cannot be an input, since the part needs another output of the node that makes it",
                    model[read].name);
            if (!constant[read] && !isMadeInside && listed.insert(read).second) excerpt.inputs.push_back(read);
        }
    }
    require(!excerpt.nodes.empty(), "there is no node to cut out");
    return excerpt;
}

/// Marks the tensors of `from`, and all that is computed from them.
IdVector<TensorId, bool> dependingOn(const Model& model, const std::vector<TensorId>& from) {
    IdVector<TensorId, bool> depends(model.values.size());
    for (const TensorId id : from) depends[id] = true;
    for (const NodeId id : model[kMainGraph].nodes) {
        if (std::ranges::none_of(readsOf(model, id), [&](TensorId read) { return depends[read]; })) continue;
        for (const TensorId output : model[id].outputs)
            if (output.valid()) depends[output] = true;
    }
    return depends;
}

}  // namespace

Excerpt Excerpt::between(const Model& model, const std::vector<TensorId>& from, std::vector<TensorId> to) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    for (const TensorId id : from) require(!constant[id], "'{}' is a constant, not an activation", model[id].name);
    const IdVector<TensorId, bool> depends = dependingOn(model, from.empty() ? model.inputs() : from);
    const auto isCut = [&](TensorId id) { return std::ranges::count(from, id) > 0; };
    if (to.empty())
        std::ranges::copy_if(model.outputs(), std::back_inserter(to),
                             [&](TensorId id) { return depends[id] && !isCut(id); });
    std::set<TensorId> seen;
    std::erase_if(to, [&](TensorId id) { return !seen.insert(id).second; });
    for (const TensorId id : to)
        require(depends[id] && !isCut(id) && model[id].producer.valid(), "'{}' is not computed from {}", model[id].name,
                from.empty() ? "the model's inputs" : joinText(namesOf(model, from)));

    IdVector<NodeId, bool> isInside(model.nodes.size());
    for (std::vector<TensorId> pending = to; !pending.empty();) {
        const TensorId id = pending.back();
        pending.pop_back();
        const NodeId producer = model[id].producer;
        if (!producer.valid() || !depends[id] || isCut(id) || isInside[producer]) continue;
        isInside[producer] = true;
        std::ranges::copy(readsOf(model, producer), std::back_inserter(pending));
    }
    Excerpt excerpt = excerptOf(model, isInside, std::move(to), from);
    for (const TensorId id : from)
        require(std::ranges::count(excerpt.inputs, id) > 0, "'{}' does not lead to {}", model[id].name,
                joinText(namesOf(model, excerpt.outputs)));
    return excerpt;
}

Excerpt Excerpt::of(const Model& model, const std::vector<NodeId>& chosen) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    IdVector<NodeId, bool> isInside(model.nodes.size());
    for (NodeId id : chosen) {
        while (model[id].graph != kMainGraph) id = model[model[id].graph].owner;
        isInside[id] = !model[id].output().valid() || !constant[model[id].output()];
    }
    IdVector<TensorId, bool> leaves(model.values.size());
    IdVector<TensorId, bool> isRead(model.values.size());
    for (const TensorId id : model.outputs()) leaves[id] = true;
    for (const NodeId id : model[kMainGraph].nodes)
        for (const TensorId read : readsOf(model, id)) (isInside[id] ? isRead : leaves)[read] = true;

    std::vector<TensorId> outputs;
    for (const NodeId id : model[kMainGraph].nodes) {
        const Node& node = model[id];
        const bool isIdle = std::ranges::none_of(
            node.outputs, [&](TensorId each) { return each.valid() && (leaves[each] || isRead[each]); });
        for (const TensorId output : node.outputs)
            if (isInside[id] && output.valid() && (leaves[output] || isIdle)) outputs.push_back(output);
    }
    return excerptOf(model, isInside, std::move(outputs));
}

Model Excerpt::modelFrom(const Model& source) const {
    IdVector<NodeId, bool> isKept(source.nodes.size());
    IdVector<TensorId, bool> isRead(source.values.size());
    for (const NodeId id : nodes) isKept[id] = true;
    const IdVector<TensorId, bool> constant = constantTensors(source);
    for (const NodeId id : std::views::reverse(source[kMainGraph].nodes)) {
        const auto isNeeded = [&](TensorId output) { return output.valid() && constant[output] && isRead[output]; };
        if (!isKept[id] && std::ranges::none_of(source[id].outputs, isNeeded)) continue;
        isKept[id] = true;
        for (const TensorId read : readsOf(source, id)) isRead[read] = true;
    }

    Model model = source;
    Graph& graph = model[kMainGraph];
    std::erase_if(graph.nodes, [&](NodeId id) { return !isKept[id]; });
    std::erase_if(graph.initializers, [&](TensorId id) { return !isRead[id]; });
    // Old files must list their initializers as inputs too.
    std::erase_if(graph.inputs, [&](TensorId id) { return !model[id].weight || !isRead[id]; });
    graph.inputs.insert(graph.inputs.begin(), inputs.begin(), inputs.end());
    graph.outputs = outputs;
    for (const TensorId id : inputs) model[id].producer = {};
    return model;
}

TensorId tensorNamed(const Model& model, const std::string& name) {
    for (const TensorId id : model.values.ids())
        if (model[id].graph == kMainGraph && model[id].name == name) return id;
    const IdVector<NodeId, std::string> labels = nodeLabels(model);
    for (const NodeId id : model[kMainGraph].nodes)
        if (labels[id] == name && model[id].output().valid()) return model[id].output();
    invalid("the main graph has no tensor or node named '{}'; `inspect --nodes` lists them", name);
}

}  // namespace ql
