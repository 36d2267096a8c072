#include "core/engine/step_keys.h"

#include "core/model/keys.h"
#include "core/model/topology.h"

namespace ql {
namespace {

using MaybeKey = std::optional<Key>;

MaybeKey joined(const MaybeKey& a, const MaybeKey& b) { return a && b ? MaybeKey(a->with(*b)) : std::nullopt; }

class KeyBuilder {
public:
    explicit KeyBuilder(const Model& model) : model_(model), keys_(model.values.size()) {}

    MaybeKey keyOf(TensorId id) const {
        return !id.valid() ? Key() : model_[id].weight ? model_[id].weight->key() : keys_[id];
    }
    void set(TensorId id, const MaybeKey& key) { keys_[id] = key; }

    void addInputs(const std::vector<TensorId>& inputs, int depth) {
        for (size_t i = 0; i < inputs.size(); ++i) keys_[inputs[i]] = Key().with(formatted("input {} at {}", i, depth));
    }

    void addNode(NodeId id, int depth = 0) {
        const Node& node = model_[id];
        MaybeKey key = isRandom(node) ? std::nullopt : MaybeKey(operatorKey(node));
        for (const TensorId input : node.inputs) key = joined(key, keyOf(input));
        for (const GraphId graph : node.subgraphs()) {
            addInputs(model_[graph].inputs, depth + 1);
            for (const NodeId inner : model_[graph].nodes) addNode(inner, depth + 1);
            for (const TensorId output : model_[graph].outputs) key = joined(key, keyOf(output));
        }
        for (size_t i = 0; i < node.outputs.size(); ++i)
            if (node.outputs[i].valid()) keys_[node.outputs[i]] = joined(key, Key{0, i});
    }

private:
    const Model& model_;
    IdVector<TensorId, MaybeKey> keys_;
};

}  // namespace

StepKeys keysOfSteps(const Model& model, const ExecutionPlan& plan, const PlanRequest& request) {
    KeyBuilder builder(model);
    builder.addInputs(request.inputs, 0);
    for (const NodeId id : model[kMainGraph].nodes)
        if (const TensorId output = model[id].output(); output.valid() && plan.constant[output]) builder.addNode(id);
    IdVector<TensorId, MaybeKey> keys(model.values.size());
    for (const Step& step : plan.graphs[kMainGraph].steps) {
        for (const NodeId id : step.nodes)
            if (const TensorId output = model[id].output(); !output.valid() || !keys[output]) builder.addNode(id);
        for (const TensorId output : step.outputs) {
            if (!output.valid()) continue;
            keys[output] = joined(builder.keyOf(output), Key{1, step.nodes.size()});
            builder.set(output, keys[output]);
        }
    }
    return keys;
}

}  // namespace ql
