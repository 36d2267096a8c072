
#include "core/model/operators.h"
#include "core/quant/algorithms/weight_scales.h"
#include "core/quant/emit/export.h"
#include "core/quant/passes.h"
#include "core/quant/scheme/storage.h"

namespace ql {
namespace {

/// What a Q makes of float weights never changes, so the file holds that instead.
void storeTrainedLevels(PassContext& context, const IdVector<TensorId, bool>& constant) {
    Model& model = context.model;
    std::vector<TensorId> levels;
    std::vector<NodeId> dequantizers;
    for (const NodeId id : liveNodes(model)) {
        if (context.storageOf(id) != Precision::Int8) continue;
        dequantizers.push_back(model[model[id].input(1)].producer);
        levels.push_back(model[trainedQuantizerOf(model, model[id].input(1), constant)].output());
    }
    if (levels.empty()) return;
    mark(model, "trained_scales", "kept");
    const std::vector<Tensor> values = evaluateConstants(model, levels, context.engine);
    for (size_t i = 0; i < levels.size(); ++i) {
        const TensorId stored =
            context.addWeight(model[levels[i]].name + "_stored", makeWeight(values[i]), model[dequantizers[i]].graph);
        model[dequantizers[i]].inputs[0] = stored;
    }
}

TensorId behindCast(PassContext& context, NodeId reader, TensorId id, DType type) {
    const Value old = context.model[id];
    const WeightPtr narrow =
        context.derive(old.weight->key().with(formatted("as {}", type)), [&] { return old.weight->value().to(type); });
    const TensorId wide = context.editor.addValue(kMainGraph, old.name + "_widened", old.type);
    context.editor.addNode("Cast", {context.addWeight(old.name + "_stored", narrow)}, wide, reader,
                           {{"to", static_cast<int64_t>(DType::Float32)}});
    return wide;
}

/// With a scale for each output channel of a product, each gate's row of a recurrent layer, and else each row.
TensorId behindScales(PassContext& context, NodeId reader, size_t slot) {
    const Node node = context.model[reader];
    const Value old = context.model[node.input(slot)];
    const Shape& shape = old.weight->shape();
    const auto firstLong = std::ranges::find_if(shape, [](int64_t size) { return size > 1; }) - shape.begin();
    const int64_t axis = isConvOrMatMul(node) && slot == 1 ? static_cast<int64_t>(weightChannelAxis(node, shape.size()))
                         : hasTrait(node, OpTrait::Recurrent) ? 1
                                                              : firstLong;
    const Key key = old.weight->key().with(formatted("stored along {}", axis));
    const Tensor scales =
        context.engine.store->get(key.with("scales"), [&] { return weightScales(old.weight->value(), axis, 8); });
    const WeightPtr levels =
        context.derive(key, [&] { return quantizeWeights(old.weight->value(), scales, axis, DType::Int8); });
    return widenChannels(context, reader, old.name, {levels, scales, axis});
}

}  // namespace

void storeNarrowly(PassContext& context) {
    Model& model = context.model;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    std::vector<std::pair<NodeId, size_t>> inputs;
    for (const NodeId id : liveNodes(model))
        if (const Precision storage = context.storageOf(id); storage != Precision::Fp32 && storage != Precision::Int8)
            for (const size_t slot : storableInputs(model, model[id], constant)) inputs.emplace_back(id, slot);
    storeTrainedLevels(context, constant);
    std::map<TensorId, TensorId> stored;
    for (const auto& [id, slot] : inputs) {
        const TensorId input = model[id].inputs[slot];
        const DType half = halfTypeOf(context.storageOf(id));
        if (!model[input].weight) continue;
        if (!stored.contains(input))
            stored[input] =
                half != DType::Undefined ? behindCast(context, id, input, half) : behindScales(context, id, slot);
        model[id].inputs[slot] = stored[input];
    }
}

}  // namespace ql
