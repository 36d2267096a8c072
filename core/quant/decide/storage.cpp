#include "core/quant/decide/storage.h"

#include "core/model/operators.h"
#include "core/model/summary.h"
#include "core/quant/statistics/work.h"
#include "core/quant/targets/target.h"

namespace ql {

namespace {

/// Whether the node gathers whole matrices from a stack of weights by a computed index, as a mixture of experts does.
bool picksExpert(const Model& model, const Node& node, const IdVector<TensorId, bool>& constant) {
    const Weight* stack = node.is("Gather") && node.input(1).valid() ? model.weightOf(node.input(0)) : nullptr;
    return stack != nullptr && stack->shape().size() >= 3 && !constant[node.input(1)];
}

}  // namespace

std::vector<size_t> storableInputs(const Model& model, const Node& node, const IdVector<TensorId, bool>& constant) {
    constexpr double kLeast = 256;
    std::vector<size_t> slots;
    if (isConvOrMatMul(node) || node.isAny({"Mul", "Einsum"})) slots = {0, 1};
    if (hasTrait(node, OpTrait::Recurrent)) slots = {1, 2};
    if (isEmbedding(model, node) || picksExpert(model, node, constant)) slots = {0};
    std::erase_if(slots, [&](size_t slot) {
        const TensorId id = node.input(slot);
        if (model.typeOf(id) != DType::Float32 || !constant[id] || isDequantized(model, id)) return true;
        const Shape sizes = model[id].type.sizes();
        const Weight* stored = model.weightOf(id);
        if (stored == nullptr && node.isAny({"Mul", "Einsum"})) return true;
        return std::ranges::count_if(sizes, [](int64_t size) { return size > 1; }) < 2 ||
               elementsOf(model, id, nullptr) < kLeast ||
               (stored != nullptr && (!stored->extent().isFinite || stored->extent().greatest >= kFloat16Max));
    });
    return slots;
}

NodeId trainedQuantizerOf(const Model& model, TensorId input, const IdVector<TensorId, bool>& constant) {
    if (!isDequantized(model, input) || !constant[input]) return {};
    const NodeId producer = model[model[model[input].producer].input(0)].producer;
    return producer.valid() && model[producer].is("QuantizeLinear") ? producer : NodeId();
}

void chooseStorage(const Model& model, const Recipe& recipe, IdVector<NodeId, Decision>& decisions) {
    constexpr double kWorthwhile = 0.1;  // as a fraction of the model's weights
    if (!recipe.quantizesAnything()) return;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    const Precision storage = hasQuantizedWeights(recipe.base) ? Precision::W8 : recipe.base;
    std::vector<NodeId> holders;
    std::set<TensorId> held;
    for (const NodeId id : liveNodes(model)) {
        if (!decisions.has(id)) continue;
        Decision& decision = decisions[id];
        decision.storage = Precision::Fp32;
        if (isConvOrMatMul(model[id]) && hasQuantizedWeights(decision.asked) &&
            trainedQuantizerOf(model, model[id].input(1), constant).valid())
            decision.storage = Precision::Int8;
        if (!decision.isLeftOut() || decision.isExplicit || weightBitsOf(storage) >= weightBitsOf(decision.precision))
            continue;
        if (isEmbedding(model, model[id]) && !recipe.targetRules().obstacle(model, model[id], storage).empty())
            continue;
        const std::vector<size_t> slots = storableInputs(model, model[id], constant);
        if (!slots.empty()) holders.push_back(id);
        for (const size_t slot : slots) held.insert(model[id].inputs[slot]);
    }
    double values = 0;
    for (const TensorId id : held) values += elementsOf(model, id, nullptr);
    if (values < kWorthwhile * static_cast<double>(parameterCount(model))) return;
    for (const NodeId id : holders) decisions[id].storage = storage;
}

}  // namespace ql
