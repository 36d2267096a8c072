// Rounding without samples: to the nearest level, or for a Conv, so that the errors cancel.
#include "core/quant/algorithms/round_weights.h"

#include <ranges>

#include "core/model/operators.h"
#include "core/quant/algorithms/balanced_rounding.h"
#include "core/quant/algorithms/block_rounding.h"
#include "core/quant/algorithms/weight_scales.h"
#include "core/quant/passes.h"
#include "core/quant/statistics/layer_matrix.h"
#include "kernels/expression.h"
#include "kernels/float8.h"
#include "kernels/movement.h"

namespace ql {
namespace {

Tensor storedScales(const PassContext& context, const Weight& weight, int64_t axis, int bits) {
    return context.engine.store->get(weight.key().with(formatted("scales {} {}", axis, bits)),
                                     [&] { return weightScales(weight.value(), axis, bits); });
}

Tensor productScales(const PassContext& context, const Node& product, const Weight& weight,
                     const WeightFormat& format) {
    if (!format.avoidsSaturation) return storedScales(context, weight, format.axis, format.bits);
    const bool channelsFirst = weightChannelAxis(product, weight.shape().size()) == 0;
    const Key key = weight.key().with(formatted("unsaturating {}{}", format.axis, channelsFirst ? " first" : " last"));
    return context.engine.store->get(
        key, [&] { return unsaturatingScales(weight.value(), channelsFirst, format.axis >= 0); });
}

WeightPtr storedLevels(const PassContext& context, const Weight& weight, const Tensor& scales,
                       const WeightFormat& format, DType type = DType::Int8) {
    const Key key =
        weight.key().with(formatted("{}{} {}", type, format.axis, format.isBalanced ? format.limit() : 0)).with(scales);
    return context.derive(key, [&] {
        return format.isBalanced ? roundBalanced(weight.value(), scales, format.limit())
                                 : quantizeWeights(weight.value(), scales, format.axis, type);
    });
}

struct Bias {
    WeightPtr values;  // one for each output channel
    std::pair<NodeId, size_t> slot;
};

/// Nothing unless the target wants this product's bias in int32. A MatMul has its bias in the Add after it, which is
/// part of the integer node where a Q follows.
std::optional<Bias> integerBias(const PassContext& context, const Uses& uses, NodeId id) {
    const Model& model = context.model;
    const Node& product = model[id];
    if (!hasStaticIntegers(context.precisionOf(id)) || !context.target().quantizesBias ||
        !context.result.quantizers.contains(product.input(0)))
        return std::nullopt;
    std::pair<NodeId, size_t> slot(id, 2);
    if (const NodeId next = uses.soleReader(model, product.output());
        product.is("MatMul") && next.valid() && model[next].is("Add") &&
        (context.groups.head.has(next) ? context.groups.head[next] : model[next].origin) == id &&
        quantizesResult(model, product, context.precisionOf(id), context.result.recipe))
        slot = {next, model[next].input(0) == product.output() ? 1 : 0};
    const TensorId bias = model[slot.first].input(slot.second);
    if (model.weightOf(bias) == nullptr || model.weightOf(bias)->size() == 0) return std::nullopt;
    const WeightPtr& values = model[bias].weight;
    const Shape row{outputChannels(product, model.weightOf(product.input(1))->shape())};
    if (values->shape() == row) return Bias{values, slot};
    if (slot.first == id) return std::nullopt;
    return Bias{makeWeight(broadcastTo(values->value().reshaped({values->size()}), row)), slot};
}

/// Recovery gives each channel a scale, also where they are all one.
RoundedWeights withOneScaleIfEqual(RoundedWeights rounded, const WeightFormat& format) {
    const auto [least, greatest] = std::ranges::minmax(rounded.scales.values<float>());
    if (format.axis < 0 && greatest <= least * 1.0001F)
        std::tie(rounded.scales, rounded.axis) = std::pair(Tensor::scalar(greatest), -1);
    return rounded;
}

void raiseScales(RoundedWeights& rounded, const Tensor& scales) {
    if (rounded.levels && scales.values<float>() != rounded.scales.values<float>()) {
        const Tensor levels = rounded.levels->value().to(DType::Float32);
        rounded.levels =
            makeWeight(quantizeWeights(levels, compute(Fn::Div, scales, rounded.scales), rounded.axis, DType::Int8));
    }
    rounded.scales = scales;
}

RoundedWeights roundToFloat8(const PassContext& context, const Weight& weight, const WeightFormat& format) {
    const Tensor scales =
        compute(Fn::Mul, storedScales(context, weight, format.axis, 8), Tensor::scalar(127 / kFloat8Max));
    const auto round = [&] {
        const Shape along = format.axis < 0 ? Shape() : alongAxis(scales.size(), format.axis, weight.shape().size());
        return toFloat8(compute(Fn::Div, weight.value(), scales.reshaped(along)));
    };
    return {context.derive(weight.key().with(formatted("float8 {}", format.axis)), round), scales, format.axis};
}

RoundedWeights roundProduct(const PassContext& context, const Uses& uses, NodeId id) {
    const Node& product = context.model[id];
    const Weight& weight = *context.model.weightOf(product.input(1));
    const bool isTied = std::ranges::count(context.ties | std::views::values, id) > 0;
    const WeightFormat format =
        weightFormatOf(context.model, product, context.precisionOf(id), context.result.recipe, isTied);
    if (!hasIntegerWeights(context.precisionOf(id))) return roundToFloat8(context, weight, format);
    if (format.block > 0 && context.result.weights.contains(id)) return context.result.weights.at(id);
    if (format.block > 0)
        return {.blocks =
                    roundInBlocks(weight, product.flag("transB"), format, context.recovers(), *context.engine.store)};
    const auto fitted = context.result.weights.find(id);
    RoundedWeights rounded =
        fitted != context.result.weights.end()
            ? withOneScaleIfEqual(fitted->second, format)
            : RoundedWeights{.scales = productScales(context, product, weight, format), .axis = format.axis};
    if (const std::optional<Bias> found = integerBias(context, uses, id)) {
        const WeightPtr& bias = found->values;
        rounded.biasSlot = found->slot;
        const float inputScale = context.quantizerFor(id, product.input(0))->scale;
        raiseScales(rounded, scalesWithRoomFor(bias->value(), inputScale, rounded.scales));
        std::vector<float> scales = rounded.scales.values<float>();
        for (float& scale : scales) scale *= inputScale;
        // A grouped ConvTranspose repeats its scales in each group, so its bias has more values than there are scales.
        while (rounded.axis >= 0 && scales.size() < bias->size())
            scales.push_back(scales[scales.size() - rounded.scales.size()]);
        rounded.biasScales = rounded.axis >= 0 ? Tensor::of(scales) : Tensor::scalar(scales[0]);
        rounded.bias = storedLevels(context, *bias, rounded.biasScales, {.axis = 0}, DType::Int32);
    }
    if (!rounded.levels) rounded.levels = storedLevels(context, weight, rounded.scales, format);
    return rounded;
}

RoundedWeights roundTable(const PassContext& context, const Weight& table, const WeightFormat& format) {
    if (format.block > 0)
        return {.blocks = roundInBlocks(table, true, format, context.recovers(), *context.engine.store)};
    const Tensor scales = storedScales(context, table, 0, 8);
    return {storedLevels(context, table, scales, {.axis = 0}), scales, 0};
}

/// The table as its product has rounded it, whose output channels are the table's rows.
RoundedWeights shareTable(const PassContext& context, NodeId product) {
    const RoundedWeights& theirs = context.result.weights.at(product);
    const bool isTransposed = !context.model[product].flag("transB");
    RoundedWeights rounded{.axis = 0, .blocks = theirs.blocks};
    if (theirs.levels) {
        rounded.levels = isTransposed ? context.transposed(theirs.levels) : theirs.levels;
        rounded.scales = broadcastTo(theirs.scales, {rounded.levels->shape()[0]});
    }
    if (const auto factors = context.result.weightsToSource.find(product);
        factors != context.result.weightsToSource.end())
        rounded.columnScales = factors->second.inputs.reshaped({factors->second.inputs.size()});
    return rounded;
}

}  // namespace

Grid WeightFormat::grid() const {
    if (hasZeros) return {0, (1 << bits) - 1, block};
    return {bits == 4 ? -8 : -limit(), limit(), block, avoidsSaturation};
}

WeightFormat weightFormatOf(const Model& model, const Node& node, Precision precision, const Recipe& recipe,
                            bool isLookedUp) {
    const Shape& weights = model.weightOf(node.input(isConvOrMatMul(node) ? 1 : 0))->shape();
    const int bits = weightBitsOf(precision);
    const bool isMatrix = !isConvOrMatMul(node) || (LayerMatrix::fits(model, node) && !node.is("Conv"));
    const TargetRules& target = recipe.targetRules();
    const int64_t depth = isMatrix ? weights[node.is("Gather") || node.flag("transB") ? 1 : 0] : 0;
    if (isWeightOnly(precision) && isMatrix && (bits == 4 || target.hasByteBlocks) &&
        (target.hasPartBlocks || depth % recipe.blockSize() == 0)) {
        const int64_t block = recipe.blockSize();
        // Versions of ONNX Runtime differ on where a table's zero points lie, unless each row has an even number.
        const bool isOdd = isLookedUp && ceilDiv(depth, block) % 2 == 1;
        return {.axis = 0, .bits = bits, .block = block, .hasZeros = bits == 4 && !isOdd && !target.needsSymmetric};
    }
    const bool isInt8 = configOf(precision).activations.type == DType::Int8;
    // Runtimes do not fuse a stack of matrices with a vector of scales.
    const bool hasChannels = recipe.perChannel && target.scalesChannels(node) && weights.size() >= 2 &&
                             (!node.is("MatMul") || weights.size() == 2);
    const bool isConv = node.is("Conv") && weights.size() > 2;
    const bool isDepthwise = isConv && weights[1] == 1 && weights[0] == node.integer("group", 1);
    const bool maySaturate = isInt8 && recipe.weightBits == WeightBits::Auto && target.pairsSaturate && !isDepthwise &&
                             (target.hasIntegerTransposed || !node.is("ConvTranspose")) && elementCount(weights) > 0;
    const bool boundsPairs = maySaturate && weights.size() >= 2 && target.pairsNeighbours(node, weights);
    return {.axis = hasChannels ? static_cast<int64_t>(weightChannelAxis(node, weights.size())) : -1,
            .bits = (isInt8 && recipe.weightBits == WeightBits::Seven) || (maySaturate && !boundsPairs) ? 7 : 8,
            .avoidsSaturation = boundsPairs,
            .isBalanced = isConv && recipe.rounding == WeightRounding::Balanced};
}

void roundWeights(PassContext& context) {
    const Model& model = context.model;
    const Uses uses(model);
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (!context.groups.head.has(id) || !hasQuantizedWeights(context.precisionOf(id))) continue;
        if (isConvOrMatMul(node) && model.weightOf(node.input(1)) != nullptr &&
            model.typeOf(node.input(1)) == DType::Float32)
            context.result.weights[id] = roundProduct(context, uses, id);
    }
    for (const NodeId id : liveNodes(model)) {
        if (!context.groups.head.has(id) || !hasIntegerWeights(context.precisionOf(id)) ||
            !isEmbedding(model, model[id]))
            continue;
        const auto tie = context.ties.find(id);
        const WeightFormat format =
            weightFormatOf(model, model[id], context.precisionOf(id), context.result.recipe, true);
        const auto theirs =
            tie != context.ties.end() ? context.result.weights.find(tie->second) : context.result.weights.end();
        const bool isShared = theirs != context.result.weights.end() &&
                              (format.block > 0 ? context.precisionOf(id) == context.precisionOf(tie->second) &&
                                                      theirs->second.blocks.levels
                                                : hasIntegerWeights(context.precisionOf(tie->second)) &&
                                                      !isWeightOnly(context.precisionOf(tie->second)));
        if (isShared && format.block > 0) context.result.recoveries[id].push_back({Algorithm::TiedWeights});
        context.result.weights[id] = isShared ? shareTable(context, tie->second)
                                              : roundTable(context, *model.weightOf(model[id].input(0)), format);
    }
}

}  // namespace ql
