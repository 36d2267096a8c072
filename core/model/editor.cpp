#include "core/model/editor.h"

#include <ranges>

#include <utility>

#include "core/model/topology.h"

namespace ql {
namespace {

/// Moves a function's body into its caller's graph. The outputs pass through Identity nodes, so that the tensors on
/// both sides of the call keep their ids.
void splice(Editor& editor, NodeId call) {
    Model& model = editor.model();
    const GraphId graph = model[call].graph;
    const Graph body = std::exchange(model[model[call].body], {});
    for (const NodeId id : body.nodes) {
        Node& node = model[id];
        node.graph = graph;
        model[graph].nodes.push_back(id);
        int& opset = model.opsets[node.domain];
        if (opset == 0) opset = node.opset;
        for (const TensorId output : node.outputs) {
            if (!output.valid()) continue;
            model[output].graph = graph;
            model[output].name = editor.freshValueName(text(model[call].name, "/", model[output].name));
        }
        node.name = editor.freshNodeName(node.name.empty() ? node.op : node.name + "/inlined");
    }
    std::vector<TensorId> outputs = model[call].outputs;
    std::erase(outputs, TensorId());  // the body has only those that the call asks for
    for (size_t i = 0; i < outputs.size(); ++i) editor.addNode("Identity", {body.outputs[i]}, outputs[i], call);
}

}  // namespace

std::string NameTable::fresh(const std::string& wish) {
    const auto [entry, isNew] = taken_.try_emplace(wish, 0);
    if (isNew) return wish;
    for (int& number = entry->second;;)
        if (std::string name = text(wish, "_", ++number); taken_.try_emplace(name, 0).second) return name;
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
                                        .origin = model_[origin].origin.valid() ? model_[origin].origin : origin});
    model_[output].producer = id;
    model_[graph].nodes.push_back(id);
    return id;
}

TensorId Editor::divertOutput(NodeId node, size_t slot, std::string_view suffix) {
    const TensorId old = model_[node].outputs[slot];
    const TensorId diverted = addValue(model_[old].graph, text(model_[old].name, suffix), model_[old].type);
    model_[diverted].producer = node;
    return model_[node].outputs[slot] = diverted;
}

void Editor::sort() {
    for (const GraphId graph : liveGraphs(model_)) {
        // Ids follow the file's order.
        std::ranges::stable_sort(model_[graph].nodes, {},
                                 [&](NodeId id) { return model_[id].origin.valid() ? model_[id].origin : id; });
        sortGraph(model_, graph);
    }
}

bool inlineFunctions(Model& model) {
    std::vector<NodeId> calls = liveNodes(model);  // inner calls come first
    std::erase_if(calls, [&](NodeId id) { return !model[id].body.valid(); });
    if (calls.empty()) return false;
    Editor editor(model);
    const auto isCall = [&](NodeId id) { return model[id].body.valid(); };
    for (const NodeId call : calls) {
        std::erase_if(model[model[call].body].nodes, isCall);
        splice(editor, call);
    }
    for (Graph& graph : model.graphs) std::erase_if(graph.nodes, isCall);
    model.functions.clear();
    editor.sort();
    return true;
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
