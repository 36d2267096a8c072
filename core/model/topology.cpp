#include "core/model/topology.h"

#include <queue>
#include <set>
#include <unordered_map>

namespace ql {
namespace {

void collectNodes(const Model& model, GraphId graph, std::vector<NodeId>& nodes) {
    for (const NodeId node : model[graph].nodes) {
        for (const GraphId inner : model[node].subgraphs()) collectNodes(model, inner, nodes);
        nodes.push_back(node);
    }
}

IdVector<TensorId, bool> derivedTensors(const Model& model, bool fromShapes) {
    IdVector<TensorId, bool> derived(model.values.size());
    for (const TensorId id : model.values.ids()) derived[id] = model[id].weight != nullptr;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (isRandom(node) || !node.subgraphs().empty()) continue;
        if ((fromShapes && node.isAny({"Shape", "Size"})) ||
            std::ranges::all_of(node.inputs, [&](TensorId input) { return !input.valid() || derived[input]; })) {
            for (const TensorId output : node.outputs)
                if (output.valid()) derived[output] = true;
        }
    }
    return derived;
}

}  // namespace

std::vector<GraphId> liveGraphs(const Model& model) {
    std::vector<GraphId> graphs{kMainGraph};
    for (size_t i = 0; i < graphs.size(); ++i)
        for (const NodeId node : model[graphs[i]].nodes)
            for (const GraphId inner : model[node].subgraphs()) graphs.push_back(inner);
    return graphs;
}

std::vector<NodeId> liveNodes(const Model& model) {
    std::vector<NodeId> nodes;
    collectNodes(model, kMainGraph, nodes);
    return nodes;
}

std::vector<TensorId> readsOf(const Model& model, NodeId node) {
    std::vector<TensorId> reads = model[node].inputs;
    for (const GraphId graph : model[node].subgraphs()) {
        std::set<TensorId> inner(model[graph].outputs.begin(), model[graph].outputs.end());
        for (const NodeId member : model[graph].nodes)
            for (const TensorId read : readsOf(model, member)) inner.insert(read);
        for (const TensorId read : inner)
            if (model[read].graph != graph) reads.push_back(read);
    }
    std::erase(reads, TensorId());
    return reads;
}

void sortGraph(Model& model, GraphId graph) {
    const std::vector<NodeId> nodes = model[graph].nodes;
    std::unordered_map<int32_t, size_t> positions;
    for (size_t i = 0; i < nodes.size(); ++i) positions[nodes[i].index] = i;
    std::vector<std::vector<size_t>> followers(nodes.size());
    std::vector<int> waits(nodes.size());
    std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
    for (size_t i = 0; i < nodes.size(); ++i) {
        for (const TensorId read : readsOf(model, nodes[i])) {
            if (const auto producer = positions.find(model[read].producer.index); producer != positions.end()) {
                followers[producer->second].push_back(i);
                ++waits[i];
            }
        }
        if (waits[i] == 0) ready.push(i);
    }
    std::vector<NodeId> sorted;
    while (!ready.empty()) {
        const size_t next = ready.top();
        ready.pop();
        sorted.push_back(nodes[next]);
        for (const size_t follower : followers[next])
            if (--waits[follower] == 0) ready.push(follower);
    }
    for (size_t i = 0; i < nodes.size(); ++i)
        require(waits[i] == 0, "the graph has a cycle at or before {} node '{}'", model[nodes[i]].op,
                model[nodes[i]].name);
    model[graph].nodes = std::move(sorted);
}

Uses::Uses(const Model& model) : readers(model.values.size()), isOutput(model.values.size()) {
    for (const GraphId graph : liveGraphs(model)) {
        for (const NodeId node : model[graph].nodes)
            for (const TensorId input : model[node].inputs)
                if (input.valid()) readers[input].push_back(node);
        for (const TensorId output : model[graph].outputs) isOutput[output] = true;
    }
}

NodeId Uses::soleReader(const Model& model, TensorId tensor) const {
    if (!readers.has(tensor) || isOutput[tensor] || readers[tensor].size() != 1) return {};
    const NodeId reader = readers[tensor].front();
    return model[reader].graph == model[tensor].graph ? reader : NodeId();
}

IdVector<TensorId, bool> constantTensors(const Model& model) { return derivedTensors(model, false); }
IdVector<TensorId, bool> shapeTensors(const Model& model) { return derivedTensors(model, true); }

}  // namespace ql
