// OpenVINO's CPU plug-in.
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// OpenVINO's convolutions pair up the input channels separately at each kernel position. With an odd number of
/// channels, its pairs therefore differ from the ones that unsaturatingScales() bounds.
bool pairsNeighbours(const Node& node, const Shape& weights) {
    if (node.is("ConvTranspose")) return false;
    return !node.is("Conv") || weights[1] % 2 == 0 || weights[1] == 1 || sizeFrom(weights, 2) == 1;
}

/// Whether the tensor's rank depends on which branch of an If ran.
bool hasVaryingRank(const Model& model, TensorId id) {
    while (id.valid() && !model[id].type.dims && model[id].producer.valid()) {
        if (branchesDifferInRank(model, model[model[id].producer])) return true;
        const Node& producer = model[model[id].producer];
        id = producer.is("If") ? model[producer.subgraphs()[0]].outputs[0] : producer.input(0);
    }
    return false;
}

Objection objection(const Model& model, const Node& node) {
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
    if (node.is("Conv") && hasVaryingRank(model, node.input(0))) return {"the rank of its input depends on an If"};
    if (handlesContainersOrText(node))
        return {"it has no strings or optional values, and only those sequences that it can unroll", false};
    return {};
}

}  // namespace

TargetRules openVinoRules() {
    constexpr const char* kOwnPrecision =
        "OpenVINO chooses the type that it computes in by the device and its precision hint, so 16 bits only make "
        "this file smaller, and its numbers may be better than the preview's";
    constexpr const char* kRoundsInput =
        "OpenVINO rounds the input of a product with 8-bit weights to 8 bits, which the preview does not; its "
        "accuracy mode, or a DYNAMIC_QUANTIZATION_GROUP_SIZE of 0, turns that off";
    return {.title = "OpenVINO",
            .quantizedResults = QuantizedResults::WhereRead,
            .quantizesOnlySkips = true,
            .needsSignedOperands = true,
            .hasIntegerTransposed = true,
            .pairsSaturate = true,
            .blocks = {.reader = BlockRules::Reader::DequantizeStacked, .takesPartialBlock = false},
            .pairsNeighbours = pairsNeighbours,
            .objection = objection,
            .refusals = {{Precision::Int8Dynamic,
                          "OpenVINO computes int8-dynamic in float, more slowly than FP32; choose w8, whose input it "
                          "quantizes by itself, or another target"}},
            .cautions = {{Precision::Fp16, kOwnPrecision},
                         {Precision::Bf16, kOwnPrecision},
                         {Precision::W8A16, kRoundsInput},
                         {Precision::W8, kRoundsInput},
                         {Precision::Fp8, "OpenVINO's CPU plug-in computes FP8 in float"}}};
}

}  // namespace ql
