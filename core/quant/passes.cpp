#include "core/quant/passes.h"

#include "kernels/movement.h"

namespace ql {

Precision PassContext::precisionOf(NodeId id) const {
    if (!decisions.has(id)) id = model[id].origin;
    return isIntegerLstm(id) ? Precision::Fp32 : decisions[id].precision;
}

bool PassContext::isIntegerLstm(NodeId id) const {
    return decisions.has(id) && hasIntegerWeights(decisions[id].precision) && model[id].op.ends_with("LSTM");
}

WeightPtr PassContext::derive(const Key& key, const std::function<Tensor()>& make) const {
    return std::make_shared<Weight>(engine.store->get(key, make), key);
}

WeightPtr PassContext::transposed(const WeightPtr& matrix) const {
    return std::make_shared<const Weight>(matrix, [matrix, store = engine.store] {
        const auto make = [&] { return transpose(matrix->value(), {1, 0}); };
        return matrix->isDroppable() ? make() : store->get(matrix->key().with("transposed"), make);
    });
}

const Quantizer* PassContext::quantizerFor(NodeId reader, TensorId id) const {
    const auto first = result.quantizers.find(id);
    const auto second = secondQuantizers.find({id, configOf(precisionOf(reader)).activations.type});
    return second != secondQuantizers.end()   ? &second->second
           : first != result.quantizers.end() ? &first->second
                                              : nullptr;
}

std::vector<size_t> PassContext::roundedInputs(NodeId head) const {
    std::vector<size_t> slots = quantizedInputs(model, model[head]);
    if (const auto branch = groups.mainBranches.find(head);
        target().quantizesOnlySkips && branch != groups.mainBranches.end())
        std::erase(slots, branch->second);
    return slots;
}

void PassContext::overrule(NodeId id, Precision precision, const std::string& note) {
    for (const NodeId member : groups.of(id)) {
        decisions[member].precision = precision == Precision::Fp32 ? decisions[member].source : precision;
        decisions[member].note = note;
        if (result.decisions.has(member)) result.decisions[member] = decisions[member];
    }
}

TensorId PassContext::addWeight(const std::string& name, const WeightPtr& weight, GraphId graph) {
    TensorId& id = addedWeights[{weight->key(), graph}];
    if (!id.valid()) id = editor.addInitializer(graph, name, weight);
    return id;
}

}  // namespace ql
