#include "core/quant/rounding/weight_format.h"
#include "core/model/operators.h"
#include "core/quant/statistics/layer_matrix.h"

namespace ql {

Grid WeightFormat::grid() const {
    if (hasZeros) return {0, (1 << bits) - 1, block};
    return {bits == 4 ? -8 : -limit(), limit(), block, avoidsSaturation};
}

WeightFormat weightFormatOf(const Model& model, const Node& node, const Format& format, const Recipe& recipe,
                            bool isLookedUp) {
    const Shape& weights = model.weightOf(node.input(isConvOrMatMul(node) ? 1 : 0))->shape();
    const Precision precision = format.precision;
    const int bits = weightBitsOf(precision);
    const bool isMatrix = !isConvOrMatMul(node) || (LayerMatrix::fits(model, node) && !node.is("Conv"));
    const TargetRules& target = recipe.targetRules();
    const int64_t depth = isMatrix ? weights[node.is("Gather") || node.flag("transB") ? 1 : 0] : 0;
    if (isWeightOnly(precision) && isMatrix && (bits == 4 || target.blocks.takesBytes) &&
        target.blocks.fits(depth, format.block)) {
        // Versions of ONNX Runtime disagree on the layout of a table's 4-bit zero points, unless each row has an even
        // number of blocks.
        const bool isOdd = isLookedUp && bits == 4 && ceilDiv(depth, format.block) % 2 == 1;
        return {.axis = 0,
                .bits = bits,
                .block = format.block,
                .hasZeros = format.symmetry == Symmetry::Asymmetric && !isOdd};
    }
    const bool isInt8 = configOf(precision).activations.type == DType::Int8;
    // Runtimes do not fuse a MatMul whose weights are a batch of matrices with per-channel scales.
    const bool hasChannels = recipe.perChannel && target.scalesChannels(node) && weights.size() >= 2 &&
                             (!node.is("MatMul") || weights.size() == 2);
    const bool isConv = node.is("Conv") && weights.size() > 2;
    const bool isDepthwise = isConv && weights[1] == 1 && weights[0] == node.integer("group", 1);
    const bool maySaturate = isInt8 && format.bits == 0 && target.pairsSaturate && !isDepthwise &&
                             (target.hasIntegerTransposed || !node.is("ConvTranspose")) && elementCount(weights) > 0;
    const bool boundsPairs = maySaturate && weights.size() >= 2 && target.pairsNeighbours(node, weights);
    return {.axis = hasChannels ? static_cast<int64_t>(weightChannelAxis(node, weights.size())) : -1,
            .bits = format.bits == 7 || (maySaturate && !boundsPairs) ? 7 : 8,
            .avoidsSaturation = boundsPairs,
            .isBalanced = isConv && recipe.rounding == WeightRounding::Balanced};
}

}  // namespace ql
