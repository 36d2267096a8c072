// OpenVINO's CPU plug-in.
#include "core/model/operators.h"
#include "core/quant/passes.h"

namespace ql {
namespace {

Objection objection(const Model& /*model*/, const Node& node) {
    static const std::set<std::string_view> kOrtOperators{"Attention",
                                                          "BiasAdd",
                                                          "BiasGelu",
                                                          "BifurcationDetector",
                                                          "DequantizeLinear",
                                                          "DynamicQuantizeLSTM",
                                                          "DynamicQuantizeMatMul",
                                                          "EmbedLayerNormalization",
                                                          "FastGelu",
                                                          "FusedConv",
                                                          "FusedGemm",
                                                          "FusedMatMul",
                                                          "GatherBlockQuantized",
                                                          "GatherND",
                                                          "Gelu",
                                                          "GroupNorm",
                                                          "GroupQueryAttention",
                                                          "MatMulIntegerToFloat",
                                                          "MatMulNBits",
                                                          "MultiHeadAttention",
                                                          "Pad",
                                                          "QLinearAdd",
                                                          "QLinearAveragePool",
                                                          "QLinearConcat",
                                                          "QLinearLeakyRelu",
                                                          "QLinearMul",
                                                          "QLinearReduceMean",
                                                          "QLinearSigmoid",
                                                          "QLinearSoftmax",
                                                          "QLinearWhere",
                                                          "QuantizeLinear",
                                                          "QuickGelu",
                                                          "Range",
                                                          "RotaryEmbedding",
                                                          "SkipLayerNormalization",
                                                          "SkipSimplifiedLayerNormalization",
                                                          "Trilu"};
    const bool isKnown =
        node.domain.empty()              ? !node.isAny({"Bernoulli", "BitCast", "CumProd", "Det", "MelWeightMatrix"})
        : node.domain == "com.microsoft" ? kOrtOperators.contains(node.op)
                                         : node.domain.starts_with("org.openvino") || node.op == "Normalizer";
    if (!isKnown) return {"it has no such operator without an extension"};
    if (handlesContainersOrText(node))
        return {"it has no strings or optional values, and only those sequences that it can unroll", false};
    return {};
}

}  // namespace

TargetRules openVinoRules() {
    constexpr const char* kOwnPrecision =
        "OpenVINO chooses the type that it computes in by the device and its precision hint, so 16 bits only make "
        "this file smaller, and its numbers may be better than the preview's";
    return {.title = "OpenVINO",
            .quantizedResults = QuantizedResults::ExceptMatrixProducts,
            .needsSignedOperands = true,
            .pairsSaturate = true,
            .objection = objection,
            .refusals = {{Precision::Int8Dynamic,
                          "OpenVINO computes int8-dynamic in float, more slowly than FP32; choose w8, whose input it "
                          "quantizes by itself, or another target"}},
            .cautions = {{Precision::Fp16, kOwnPrecision},
                         {Precision::Bf16, kOwnPrecision},
                         {Precision::W8A16, "OpenVINO's CPU plug-in computes 16-bit integers in float"},
                         {Precision::Fp8, "OpenVINO's CPU plug-in computes FP8 in float"}},
            .passes = {emitWeightOnly, insertQuantizers, insertCasts}};
}

}  // namespace ql
