#include "core/model/inlining.h"

#include <utility>

#include "core/model/editor.h"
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
            model[output].name = editor.freshValueName(formatted("{}/{}", model[call].name, model[output].name));
        }
        node.name = editor.freshNodeName(node.name.empty() ? node.op : node.name + "/inlined");
    }
    std::vector<TensorId> outputs = model[call].outputs;
    std::erase(outputs, TensorId());  // the body has only the outputs that the call uses
    for (size_t i = 0; i < outputs.size(); ++i) editor.addNode("Identity", {body.outputs[i]}, outputs[i], call);
}

}  // namespace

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

}  // namespace ql
