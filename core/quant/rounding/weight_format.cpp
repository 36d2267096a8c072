#include "core/quant/rounding/weight_format.h"
#include "core/model/operators.h"
#include "core/quant/statistics/layer_matrix.h"

namespace ql {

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

}  // namespace ql
