// Quantizes weights and biases without samples: to the nearest level, or for a Conv with balanced rounding.
#include "core/quant/rounding/weight_format.h"

#include <ranges>

#include "core/model/operators.h"
#include "core/quant/emit/passes.h"
#include "core/quant/rounding/balanced_rounding.h"
#include "core/quant/rounding/block_rounding.h"
#include "core/quant/rounding/weight_scales.h"
#include "core/quant/statistics/layer_matrix.h"
#include "kernels/expression.h"
#include "kernels/float8.h"
#include "kernels/movement.h"

namespace ql {
namespace {

Tensor storedScales(const Draft& draft, const Weight& weight, int64_t axis, int bits) {
    return draft.engine.store->get(weight.key().with(formatted("scales {} {}", axis, bits)),
                                   [&] { return weightScales(weight.value(), axis, bits); });
}

Tensor layerScales(const Draft& draft, const Node& layer, const Weight& weight, const WeightFormat& format) {
    if (!format.avoidsSaturation) return storedScales(draft, weight, format.axis, format.bits);
    const bool channelsFirst = weightChannelAxis(layer, weight.shape().size()) == 0;
    const Key key = weight.key().with(formatted("unsaturating {}{}", format.axis, channelsFirst ? " first" : " last"));
    return draft.engine.store->get(key,
                                   [&] { return unsaturatingScales(weight.value(), channelsFirst, format.axis >= 0); });
}

WeightPtr storedLevels(const Draft& draft, const Weight& weight, const Tensor& scales, const WeightFormat& format,
                       DType type = DType::Int8) {
    const Key key =
        weight.key().with(formatted("{}{} {}", type, format.axis, format.isBalanced ? format.limit() : 0)).with(scales);
    return draft.derive(key, [&] {
        return format.isBalanced ? roundBalanced(weight.value(), scales, format.limit())
                                 : quantizeWeights(weight.value(), scales, format.axis, type);
    });
}

struct Bias {
    WeightPtr values;  // one for each output channel
    std::pair<NodeId, size_t> slot;
};

/// Returns the layer's bias if the target wants it in int32, and otherwise nullopt. A MatMul's bias is in the Add after
/// it, which is part of the integer kernel only if a Q follows.
std::optional<Bias> integerBias(const Draft& draft, const Uses& uses, NodeId id) {
    const Model& model = draft.model;
    const Node& layer = model[id];
    if (!hasStaticIntegers(draft.precisionOf(id)) || !draft.target().quantizesBias ||
        !draft.plan.quantizers.contains(layer.input(0)))
        return std::nullopt;
    std::pair<NodeId, size_t> slot(id, 2);
    if (const NodeId next = uses.soleReader(model, layer.output());
        layer.is("MatMul") && next.valid() && model[next].is("Add") &&
        (draft.groups.head.has(next) ? draft.groups.head[next] : model[next].origin) == id &&
        draft.target().quantizesResult(model, layer, draft.precisionOf(id)))
        slot = {next, model[next].input(0) == layer.output() ? 1 : 0};
    const TensorId bias = model[slot.first].input(slot.second);
    if (model.weightOf(bias) == nullptr || model.weightOf(bias)->size() == 0) return std::nullopt;
    const WeightPtr& values = model[bias].weight;
    const Shape row{outputChannels(layer, model.weightOf(layer.input(1))->shape())};
    if (values->shape() == row) return Bias{values, slot};
    if (slot.first == id) return std::nullopt;
    return Bias{makeWeight(broadcastTo(values->value().reshaped({values->size()}), row)), slot};
}

/// Collapses equal scales to a scalar if the format is per-tensor. The solver always returns one scale for each
/// channel.
RoundedWeights withOneScaleIfEqual(RoundedWeights rounded, const WeightFormat& format) {
    const auto [least, greatest] = std::ranges::minmax(rounded.scales.values<float>());
    if (format.axis < 0 && greatest <= least * 1.0001F)
        std::tie(rounded.scales, rounded.axis) = std::pair(Tensor::scalar(greatest), -1);
    return rounded;
}

/// Replaces the scales by larger ones, and requantizes the levels if there are any yet.
void raiseScales(RoundedWeights& rounded, const Tensor& scales) {
    if (rounded.levels && scales.values<float>() != rounded.scales.values<float>()) {
        const Tensor levels = rounded.levels->value().to(DType::Float32);
        rounded.levels =
            makeWeight(quantizeWeights(levels, compute(Fn::Div, scales, rounded.scales), rounded.axis, DType::Int8));
    }
    rounded.scales = scales;
}

RoundedWeights roundToFloat8(const Draft& draft, const Weight& weight, const WeightFormat& format) {
    const Tensor scales =
        compute(Fn::Mul, storedScales(draft, weight, format.axis, 8), Tensor::scalar(127 / kFloat8Max));
    const auto round = [&] {
        const Shape along = format.axis < 0 ? Shape() : alongAxis(scales.size(), format.axis, weight.shape().size());
        return toFloat8(compute(Fn::Div, weight.value(), scales.reshaped(along)));
    };
    return {draft.derive(weight.key().with(formatted("float8 {}", format.axis)), round), scales, format.axis};
}

RoundedWeights roundLayer(const Draft& draft, const Uses& uses, NodeId id) {
    const Node& layer = draft.model[id];
    const Weight& weight = *draft.model.weightOf(layer.input(1));
    const bool isTied = std::ranges::count(draft.ties | std::views::values, id) > 0;
    const WeightFormat format = weightFormatOf(draft.model, layer, draft.formatOf(id), draft.plan.recipe, isTied);
    if (!hasIntegerWeights(draft.precisionOf(id))) return roundToFloat8(draft, weight, format);
    if (format.block > 0 && draft.plan.weights.contains(id)) return draft.plan.weights.at(id);
    if (format.block > 0)
        return {.blocks = roundInBlocks(weight, layer.flag("transB"), format, draft.recovers(), *draft.engine.store)};
    const auto fitted = draft.plan.weights.find(id);
    RoundedWeights rounded =
        fitted != draft.plan.weights.end()
            ? withOneScaleIfEqual(fitted->second, format)
            : RoundedWeights{.scales = layerScales(draft, layer, weight, format), .axis = format.axis};
    if (const std::optional<Bias> found = integerBias(draft, uses, id)) {
        const WeightPtr& bias = found->values;
        rounded.biasSlot = found->slot;
        const float inputScale = draft.quantizerFor(id, layer.input(0))->scale;
        raiseScales(rounded, scalesWithRoomFor(bias->value(), inputScale, rounded.scales));
        std::vector<float> scales = rounded.scales.values<float>();
        for (float& scale : scales) scale *= inputScale;
        // A grouped ConvTranspose repeats its scales in each group, so its bias has more values than there are scales.
        while (rounded.axis >= 0 && scales.size() < bias->size())
            scales.push_back(scales[scales.size() - rounded.scales.size()]);
        rounded.biasScales = rounded.axis >= 0 ? Tensor::of(scales) : Tensor::scalar(scales[0]);
        rounded.bias = storedLevels(draft, *bias, rounded.biasScales, {.axis = 0}, DType::Int32);
    }
    if (!rounded.levels) rounded.levels = storedLevels(draft, weight, rounded.scales, format);
    return rounded;
}

RoundedWeights roundTable(const Draft& draft, const Weight& table, const WeightFormat& format) {
    if (format.block > 0) return {.blocks = roundInBlocks(table, true, format, draft.recovers(), *draft.engine.store)};
    const Tensor scales = storedScales(draft, table, 0, 8);
    return {storedLevels(draft, table, scales, {.axis = 0}), scales, 0};
}

/// Returns an embedding's table that reuses the quantized weights of the tied `layer`. The layer's output channels are
/// the table's rows.
RoundedWeights shareTable(const Draft& draft, NodeId layer) {
    const RoundedWeights& theirs = draft.plan.weights.at(layer);
    const bool isTransposed = !draft.model[layer].flag("transB");
    RoundedWeights rounded{.axis = 0, .blocks = theirs.blocks};
    if (theirs.levels) {
        rounded.levels = isTransposed ? draft.transposed(theirs.levels) : theirs.levels;
        rounded.scales = broadcastTo(theirs.scales, {rounded.levels->shape()[0]});
    }
    if (const auto factors = draft.plan.weightsToSource.find(layer); factors != draft.plan.weightsToSource.end())
        rounded.columnScales = factors->second.inputs.reshaped({factors->second.inputs.size()});
    return rounded;
}

}  // namespace

void roundWeights(Draft& draft) {
    const Model& model = draft.model;
    const Uses uses(model);
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (!draft.groups.head.has(id) || !hasQuantizedWeights(draft.precisionOf(id))) continue;
        if (isConvOrMatMul(node) && model.weightOf(node.input(1)) != nullptr &&
            model.typeOf(node.input(1)) == DType::Float32)
            draft.plan.weights[id] = roundLayer(draft, uses, id);
    }
    for (const NodeId id : liveNodes(model)) {
        if (!draft.groups.head.has(id) || !hasIntegerWeights(draft.precisionOf(id)) || !isEmbedding(model, model[id]))
            continue;
        const auto tie = draft.ties.find(id);
        const WeightFormat format = weightFormatOf(model, model[id], draft.formatOf(id), draft.plan.recipe, true);
        const auto theirs = tie != draft.ties.end() ? draft.plan.weights.find(tie->second) : draft.plan.weights.end();
        const bool isShared =
            theirs != draft.plan.weights.end() &&
            (format.block > 0
                 ? draft.formatOf(id) == draft.formatOf(tie->second) && theirs->second.blocks.levels
                 : hasIntegerWeights(draft.precisionOf(tie->second)) && !isWeightOnly(draft.precisionOf(tie->second)));
        if (isShared && format.block > 0) draft.plan.recoveries[id].push_back({Algorithm::TiedWeights});
        draft.plan.weights[id] =
            isShared ? shareTable(draft, tie->second) : roundTable(draft, *model.weightOf(model[id].input(0)), format);
    }
}

}  // namespace ql
