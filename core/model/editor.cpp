#include "core/model/editor.h"

#include <ranges>
#include <utility>

#include "core/model/topology.h"

namespace ql {

std::string NameTable::fresh(const std::string& preferred) {
    const auto [entry, isNew] = taken_.try_emplace(preferred, 0);
    if (isNew) return preferred;
    for (int& number = entry->second;;)
        if (std::string name = formatted("{}_{}", preferred, ++number); taken_.try_emplace(name, 0).second) return name;
}

Editor::Editor(Model& model) : model_(model) {
    for (const Value& value : model.values) valueNames_.reserve(value.name);
    for (const Node& node : model.nodes) nodeNames_.reserve(node.name);
}

TensorId Editor::addValue(GraphId graph, const std::string& name, ValueType type) {
    return model_.values.add({.name = valueNames_.fresh(name), .graph = graph, .type = std::move(type)});
}

TensorId Editor::addInitializer(GraphId graph, const std::string& name, WeightPtr weight) {
    const TensorId id = addValue(graph, name, ValueType::of(weight->type(), weight->shape()));
    model_[id].weight = std::move(weight);
    model_[graph].initializers.push_back(id);
    return id;
}

NodeId Editor::addNode(std::string op, std::vector<TensorId> inputs, TensorId output, NodeId origin,
                       std::vector<Attribute> attributes) {
    const GraphId graph = model_[output].graph;
    std::string name = nodeNames_.fresh(model_[output].name + "/" + op);
    const NodeId id = model_.nodes.add({.name = std::move(name),
                                        .op = std::move(op),
                                        .opset = model_.opset(),
                                        .inputs = std::move(inputs),
                                        .outputs = {output},
                                        .attributes = std::move(attributes),
                                        .graph = graph,
                                        .origin = model_.originOf(origin)});
    model_[output].producer = id;
    model_[graph].nodes.push_back(id);
    return id;
}

TensorId Editor::divertOutput(NodeId node, size_t slot, std::string_view suffix) {
    const TensorId old = model_[node].outputs[slot];
    const TensorId diverted =
        addValue(model_[old].graph, formatted("{}{}", model_[old].name, suffix), model_[old].type);
    model_[diverted].producer = node;
    return model_[node].outputs[slot] = diverted;
}

void Editor::sort() {
    for (const GraphId graph : liveGraphs(model_)) {
        // Node ids follow the file's order, so sorting by origin puts each added node beside the node it is for.
        std::ranges::stable_sort(model_[graph].nodes, {}, [&](NodeId id) { return model_.originOf(id); });
        sortGraph(model_, graph);
    }
}

void removeOrphans(Model& model, const Model& original) {
    const Uses before(original);
    const Uses uses(model);
    IdVector<TensorId, size_t> readers(model.values.size());
    for (const TensorId id : model.values.ids()) readers[id] = uses.readers[id].size() + (uses.isOutput[id] ? 1 : 0);
    const auto isUnread = [&](TensorId id) { return !id.valid() || readers[id] == 0; };
    const auto isOrphan = [&](TensorId id) {
        return id.valid() && isUnread(id) && (!before.readers.has(id) || !before.readers[id].empty());
    };
    IdVector<NodeId, bool> removed(model.nodes.size());
    const std::vector<NodeId> nodes = liveNodes(model);
    for (const NodeId id : std::views::reverse(nodes)) {
        const Node& node = model[id];
        removed[id] = std::ranges::all_of(node.outputs, isUnread) && std::ranges::any_of(node.outputs, isOrphan);
        for (const TensorId input : node.inputs)
            if (removed[id] && input.valid()) --readers[input];
    }
    for (Graph& graph : model.graphs) {
        std::erase_if(graph.nodes, [&](NodeId id) { return removed[id]; });
        for (auto* list : {&graph.initializers, &graph.inputs})
            std::erase_if(*list, [&](TensorId id) { return model[id].weight && isOrphan(id); });
    }
}

}  // namespace ql
