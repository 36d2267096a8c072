
#include "core/model/operators.h"
#include "core/quant/decide/storage.h"
#include "core/quant/emit/export.h"
#include "core/quant/emit/passes.h"
#include "core/quant/rounding/weight_scales.h"

namespace ql {
namespace {

/// For layers from quantization-aware training: evaluates the Q on the float weights, and stores its integer output
/// instead.
void storeTrainedLevels(Draft& draft, const IdVector<TensorId, bool>& constant) {
    Model& model = draft.model;
    std::vector<TensorId> levels;
    std::vector<NodeId> dequantizers;
    for (const NodeId id : liveNodes(model)) {
        if (draft.storageOf(id) != Precision::Int8) continue;
        dequantizers.push_back(model[model[id].input(1)].producer);
        levels.push_back(model[trainedQuantizerOf(model, model[id].input(1), constant)].output());
    }
    if (levels.empty()) return;
    mark(model, "trained_scales", "kept");
    const std::vector<Tensor> values = evaluateConstants(model, levels, draft.engine);
    for (size_t i = 0; i < levels.size(); ++i) {
        const TensorId stored =
            draft.addWeight(model[levels[i]].name + "_stored", makeWeight(values[i]), model[dequantizers[i]].graph);
        model[dequantizers[i]].inputs[0] = stored;
    }
}

TensorId behindCast(Draft& draft, NodeId reader, TensorId id, DType type) {
    const Value old = draft.model[id];
    const WeightPtr narrow =
        draft.derive(old.weight->key().with(formatted("as {}", type)), [&] { return old.weight->value().to(type); });
    const TensorId wide = draft.editor().addValue(kMainGraph, old.name + "_widened", old.type);
    draft.editor().addNode("Cast", {draft.addWeight(old.name + "_stored", narrow)}, wide, reader,
                           {{"to", static_cast<int64_t>(DType::Float32)}});
    return wide;
}

/// Rounds the weights to int8. There is a scale for each output channel of a Conv or MatMul, for each gate row of a
/// recurrent layer, and otherwise for each row.
RoundedWeights inBytes(Draft& draft, NodeId reader, size_t slot) {
    const Node node = draft.model[reader];
    const Value old = draft.model[node.input(slot)];
    const Shape& shape = old.weight->shape();
    const auto firstLong = std::ranges::find_if(shape, [](int64_t size) { return size > 1; }) - shape.begin();
    const int64_t axis = isConvOrMatMul(node) && slot == 1 ? static_cast<int64_t>(weightChannelAxis(node, shape.size()))
                         : hasTrait(node, OpTrait::Recurrent) ? 1
                                                              : firstLong;
    const Key key = old.weight->key().with(formatted("stored along {}", axis));
    const Tensor scales =
        draft.engine.store->get(key.with("scales"), [&] { return weightScales(old.weight->value(), axis, 8); });
    const WeightPtr levels =
        draft.derive(key, [&] { return quantizeWeights(old.weight->value(), scales, axis, DType::Int8); });
    return {levels, scales, axis};
}

/// Stores the weights as int8, and returns their dequantized tensor.
TensorId behindScales(Draft& draft, NodeId reader, size_t slot) {
    const std::string name = draft.model[draft.model[reader].input(slot)].name;
    return widenChannels(draft, reader, name, inBytes(draft, reader, slot));
}

void storeTableInBytes(Draft& draft, NodeId gather) {
    const std::string name = draft.model[draft.model[gather].input(0)].name;
    const TensorId output = draft.model[gather].output();
    const RoundedWeights rounded = inBytes(draft, gather, 0);
    const TensorId levels = lookUpLevels(draft, gather, draft.addWeight(name + "_quantized", rounded.levels));
    draft.editor().addNode("Mul", {levels, lookUpScales(draft, gather, name, rounded.scales)}, output, gather);
}

/// Like behindScales(), for a stack of experts. Each row of each expert gets a scale.
TensorId expertsBehindScales(Draft& draft, NodeId reader) {
    const Value old = draft.model[draft.model[reader].input(0)];
    const Shape& shape = old.weight->shape();
    const auto rows = [&] { return old.weight->value().reshaped({old.weight->size() / shape.back(), shape.back()}); };
    const Key key = old.weight->key().with("stored by rows");
    const Tensor scales = draft.engine.store->get(key.with("scales"), [&] { return weightScales(rows(), 0, 8); });
    const WeightPtr levels = draft.derive(key, [&] { return quantizeWeights(rows(), scales, 0, DType::Int8); });
    const TensorId widened = widenChannels(draft, reader, old.name, {levels, scales, 0});
    const TensorId stack = draft.editor().addValue(kMainGraph, old.name + "_stacked", old.type);
    draft.editor().addNode("Reshape", {widened, draft.addWeight(old.name + "_shape", makeWeight(Tensor::of(shape)))},
                           stack, reader);
    return stack;
}

}  // namespace

void storeNarrowly(Draft& draft) {
    Model& model = draft.model;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    std::vector<std::pair<NodeId, size_t>> inputs;
    for (const NodeId id : liveNodes(model))
        if (const Precision storage = draft.storageOf(id); storage != Precision::Fp32 && storage != Precision::Int8)
            for (const size_t slot : storableInputs(model, model[id], constant)) inputs.emplace_back(id, slot);
    storeTrainedLevels(draft, constant);
    std::map<TensorId, TensorId> stored;
    for (const auto& [id, slot] : inputs) {
        const TensorId input = model[id].inputs[slot];
        const DType half = halfTypeOf(draft.storageOf(id));
        if (!model[input].weight) continue;
        if (half == DType::Undefined && isEmbedding(model, model[id]) && draft.target().gathersInt8 &&
            draft.target().blocks.takesBytes) {
            storeTableInBytes(draft, id);
            continue;
        }
        const bool isStack = model[id].is("Gather") && model[input].type.rank() >= 3;
        if (!stored.contains(input))
            stored[input] = half != DType::Undefined ? behindCast(draft, id, input, half)
                            : isStack                ? expertsBehindScales(draft, id)
                                                     : behindScales(draft, id, slot);
        model[id].inputs[slot] = stored[input];
    }
}

}  // namespace ql
