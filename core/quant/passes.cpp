#include "core/quant/passes.h"

#include "kernels/movement.h"

namespace ql {

Precision PassContext::precisionOf(NodeId id) const {
    return decisions[decisions.has(id) ? id : model[id].origin].precision;
}

WeightPtr PassContext::derive(const Key& key, const std::function<Tensor()>& make) const {
    return std::make_shared<Weight>(engine.store->get(key, make), key);
}

WeightPtr PassContext::transposed(const Weight& matrix) const {
    return derive(matrix.key().with("transposed"), [&] { return transpose(matrix.value(), {1, 0}); });
}

TensorId PassContext::addWeight(const std::string& name, const WeightPtr& weight, GraphId graph) {
    TensorId& id = addedWeights[{weight->key(), graph}];
    if (!id.valid()) id = editor.addInitializer(graph, name, weight);
    return id;
}

}  // namespace ql
