#include "core/model/summary.h"

#include "core/model/topology.h"

namespace ql {

std::vector<TensorId> weightsOf(const Model& model) {
    std::vector<TensorId> weights;
    for (const GraphId graph : liveGraphs(model)) {
        weights.insert(weights.end(), model[graph].initializers.begin(), model[graph].initializers.end());
        for (const NodeId node : model[graph].nodes)
            if (model.weightOf(model[node].output()) != nullptr) weights.push_back(model[node].output());
    }
    return weights;
}

uint64_t weightBytes(const Model& model) {
    uint64_t bytes = 0;
    for (const TensorId id : weightsOf(model)) bytes += model[id].weight->storedBytes();
    return bytes;
}

std::vector<TensorId> weightsReadBy(const Model& model, const IdVector<TensorId, bool>& constant, NodeId node) {
    std::vector<TensorId> weights;
    for (TensorId input : model[node].inputs) {
        while (input.valid() && constant[input] && !model[input].weight && model[input].producer.valid())
            input = model[model[input].producer].input(0);
        if (model.weightOf(input) != nullptr) weights.push_back(input);
    }
    return weights;
}

bool holdsParameters(const Model& model, TensorId weight) {
    return isFloat(model.typeOf(weight)) || storedBits(model.typeOf(weight)) <= 8;
}

int64_t parameterCount(const Model& model) {
    int64_t count = 0;
    for (const TensorId id : weightsOf(model))
        if (holdsParameters(model, id)) count += model[id].weight->size();
    return count;
}

std::vector<std::pair<std::string, int>> operatorCounts(const Model& model) {
    std::map<std::string, int> counts;
    for (const NodeId id : liveNodes(model)) ++counts[model[id].qualifiedOp()];
    std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
    std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int>::second);
    return sorted;
}

}  // namespace ql
