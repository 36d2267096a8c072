#include "core/model/labels.h"

#include <unordered_map>

#include "core/model/editor.h"

namespace ql {
namespace {

std::string labelWithOutput(const Model& model, const Node& node) {
    const auto output = std::ranges::find_if(node.outputs, &TensorId::valid);
    return formatted("{}@{}", node.name.empty() ? node.op : node.name,
                     output != node.outputs.end() ? model[*output].name : "");
}

}  // namespace

IdVector<NodeId, std::string> nodeLabels(const Model& model) {
    std::unordered_map<std::string_view, int> counts;
    for (const Node& node : model.nodes) ++counts[node.name];
    const auto isUnique = [&](const Node& node) { return !node.name.empty() && counts[node.name] == 1; };
    NameTable taken;
    for (const Node& node : model.nodes)
        if (isUnique(node)) taken.reserve(node.name);
    IdVector<NodeId, std::string> labels;
    for (const Node& node : model.nodes)
        labels.add(isUnique(node) ? node.name : taken.fresh(labelWithOutput(model, node)));
    return labels;
}

std::string bodyName(const Model& model, GraphId graph) {
    for (const Attribute& attribute : model[model[graph].owner].attributes)
        if (const auto* inner = std::get_if<GraphId>(&attribute.value); inner != nullptr && *inner == graph)
            return attribute.name;
    return "function";
}

IdVector<GraphId, std::string> scopeLabels(const Model& model) {
    IdVector<GraphId, std::string> scopes(model.graphs.size());
    if (scopes.size() == 1) return scopes;
    const auto labels = nodeLabels(model);
    for (const NodeId id : model.nodes.ids())
        for (const GraphId graph : model[id].subgraphs())
            scopes[graph] = formatted("{}.{}", labels[id], bodyName(model, graph));
    return scopes;
}

IdVector<TensorId, std::string> tensorLabels(const Model& model) {
    const auto scopes = scopeLabels(model);
    IdVector<TensorId, std::string> labels;
    for (const Value& value : model.values)
        labels.add(value.graph == kMainGraph ? value.name : formatted("{}:{}", scopes[value.graph], value.name));
    return labels;
}

std::string describeNode(const Model& model, NodeId id) {
    const Node& node = model[id];
    return formatted("{} node '{}'", node.qualifiedOp(), node.name.empty() ? labelWithOutput(model, node) : node.name);
}

std::vector<std::string> namesOf(const Model& model, const std::vector<TensorId>& tensors) {
    std::vector<std::string> names(tensors.size());
    std::ranges::transform(tensors, names.begin(), [&](TensorId id) { return model[id].name; });
    return names;
}

}  // namespace ql
