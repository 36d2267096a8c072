#include "core/layout/diagram.h"

#include <set>

#include "core/model/schema.h"
#include "core/model/topology.h"

namespace ql {

std::string describeConstant(const Model& model, const Node& node, size_t input) {
    constexpr int64_t kMostShown = 4;
    const Value& value = model[node.inputs[input]];
    const Weight* weight = value.weight.get();
    const std::string name = inputName(node, input);
    if (weight == nullptr || !weight->isLoaded() || !isNumeric(weight->type()) || weight->size() == 0 ||
        weight->size() > (isFloat(weight->type()) ? 1 : kMostShown))
        return text(name, "  ", value.type.shapeText());
    std::vector<std::string> numbers;
    for (const double number : weight->value().values<double>()) numbers.push_back(text(number));
    return text(name, " = ", joinText(numbers));
}

Diagram::Diagram(const Model& model, GraphId graph) {
    constexpr size_t kMostLines = 6;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    IdVector<TensorId, int> makers(model.values.size(), -1);
    const auto addBox = [&](Box box) {
        boxes.push_back(std::move(box));
        return static_cast<int>(boxes.size()) - 1;
    };
    // An input gets its box when it is first read, as does a tensor from an outer graph.
    const auto makerOf = [&](TensorId id) {
        return makers[id] >= 0 ? makers[id] : makers[id] = addBox({{}, id, model[id].name});
    };
    for (const TensorId input : model[graph].inputs)
        if (!constant[input]) makerOf(input);
    for (const NodeId id : model[graph].nodes) {
        const Node& node = model[id];
        if (node.output().valid() && constant[node.output()]) continue;
        Box box{id, node.output(), node.op};
        for (size_t input = 0; input < node.inputs.size() && box.lines.size() < kMostLines; ++input)
            if (node.inputs[input].valid() && constant[node.inputs[input]])
                box.lines.push_back(describeConstant(model, node, input));
        for (const GraphId inner : node.subgraphs())
            box.lines.push_back(text("▸ ", countText(std::ssize(model[inner].nodes), "node")));
        std::set<int> sources;
        for (const TensorId read : readsOf(model, id))
            if (!constant[read]) sources.insert(makerOf(read));
        const int index = addBox(std::move(box));
        for (const int source : sources) edges.push_back({source, index});
        for (const TensorId output : node.outputs)
            if (output.valid()) makers[output] = index;
    }
    for (const TensorId output : model[graph].outputs) {
        const int source = constant[output] ? -1 : makerOf(output);
        const int index = addBox({{}, output, model[output].name});
        if (source >= 0) edges.push_back({source, index});
    }
}

}  // namespace ql
