// NVIDIA TensorRT, with explicit quantization in a strongly typed network.

#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

std::string obstacle(const Model& model, const Node& node, Precision precision) {
    if (hasQuantizedWeights(precision)) return isEmbedding(model, node) ? "TensorRT takes no int8 embedding table" : "";
    const bool lacks = node.isAny({"Celu", "MeanVarianceNormalization"}) ||
                       (precision == Precision::Bf16 &&
                        node.isAny({"ConvTranspose", "GRU", "HardSwish", "LpNormalization", "LpPool", "Mish"}));
    return lacks ? formatted("TensorRT has no {} in {}", node.op, presetOf(precision).title) : "";
}

Objection objection(const Model& model, const Node& node) {
    if (!node.domain.empty()) return {node.domain == "trt" ? "" : "it has no such operator without a plug-in"};
    if (node.isAny({"DeformConv", "NonMaxSuppression", "NonZero", "RoiAlign"}))
        return {"TensorRT for RTX cannot build it, though NVIDIA lists it for the full TensorRT", false};
    if (node.isAny({"AffineGrid", "Bernoulli", "BitCast", "BitShift", "CenterCropPad", "Col2Im", "Compress",
                    "ConvInteger", "CumProd", "DFT", "Det", "DynamicQuantizeLinear", "MatMulInteger", "MaxUnpool",
                    "MelWeightMatrix", "QLinearConv", "QLinearMatMul", "SimplifiedLayerNormalization", "Unique"}) ||
        node.op.starts_with("Bitwise") || node.op.ends_with("Loss") || handlesContainersOrText(node))
        return {"it has no such operator without a plug-in"};
    if (node.is("Attention") && model.typeOf(node.input(0)) != DType::Float16)
        return {"the builder of TensorRT for RTX crashes on it in any type but FP16", false};
    if (node.is("LayerNormalization") && node.outputs.size() > 1) return {"it gives no mean or deviation"};
    if (branchesDifferInRank(model, node)) return {"both branches must give the same rank"};
    if (const DType levels = model.typeOf(node.input(0));
        node.is("DequantizeLinear") && (levels == DType::UInt8 || levels == DType::Int32 || storedBits(levels) == 16))
        return {formatted("it reads no {} levels; start from the float model", levels)};
    return {};
}

}  // namespace

TargetRules tensorRtRules() {
    return {.title = "TensorRT",
            .needsSymmetric = true,
            .quantizesOnlySkips = true,
            .blocks = {.sizes = {64, 128}, .takesBytes = false, .takesPartialBlock = false},
            .joins = [](const Node&) { return false; },  // TensorRT itself moves each Q upstream across such nodes
            .obstacle = obstacle,
            .objection = objection,
            .refusals = {{Precision::Int8Dynamic,
                          "TensorRT cannot build int8-dynamic, since it needs every scale as a constant; choose int8, "
                          "or another target"},
                         {Precision::W8A16, "TensorRT has no 16-bit integers; choose fp16 or w8, or another target"}}};
}

}  // namespace ql
