// ONNX Runtime's CUDA provider. The rules follow its table of kernels, docs/OperatorKernels.md in its repository.

#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// Returns the first opset in which the provider has a BF16 kernel for the node, or nullopt if it has none. A BF16 node
/// without a kernel keeps the whole model from loading, since the CPU provider cannot take it over.
std::optional<int> firstOpsetWithBFloat16(const Node& node) {
    if (node.isAny({"Abs",       "Add",        "Compress",
                    "Concat",    "Div",        "Dropout",
                    "Erf",       "Exp",        "Expand",
                    "Flatten",   "Gather",     "GatherElements",
                    "GatherND",  "Gemm",       "Identity",
                    "MatMul",    "Max",        "Min",
                    "Mod",       "Mul",        "Neg",
                    "Pad",       "ReduceMean", "ReduceSum",
                    "Relu",      "Reshape",    "ScatterElements",
                    "ScatterND", "Sigmoid",    "Sign",
                    "Slice",     "Softmax",    "Split",
                    "Sqrt",      "Squeeze",    "Sub",
                    "Sum",       "Tanh",       "Tile",
                    "Transpose", "Unsqueeze"}))
        return 13;
    if (node.isAny({"AveragePool", "Conv", "Cos", "DeformConv", "HardSigmoid", "HardSwish", "LpNormalization",
                    "RoiAlign", "Sin", "Softplus", "Softsign"}))
        return 22;
    static const std::map<std::string_view, int> kOthers{{"Trilu", 14},
                                                         {"Pow", 15},
                                                         {"Where", 16},
                                                         {"LayerNormalization", 17},
                                                         {"Gelu", 20},
                                                         {"Attention", 23},
                                                         {"RMSNormalization", 23},
                                                         {"RotaryEmbedding", 23},
                                                         {"TensorScatter", 24},
                                                         {"TopK", 24}};
    const auto found = kOthers.find(node.op);
    return node.domain.empty() && found != kOthers.end() ? std::optional(found->second) : std::nullopt;
}

std::string obstacle(const Model& model, const Node& node, Precision precision) {
    const std::optional<int> first = firstOpsetWithBFloat16(node);
    const bool lacks = precision == Precision::Bf16
                           ? !first || *first > opsetForTypes(model, DType::BFloat16)
                           : precision == Precision::Fp16 && node.isAny({"DFT", "GridSample", "STFT"});
    if (lacks) return formatted("ONNX Runtime's CUDA provider has no {} in {}", node.op, presetOf(precision).title);
    return rulesOf(Target::OnnxRuntime).obstacle(model, node, precision);
}

int leastOpset(const Model& model, const Node& node, Precision precision) {
    if (precision == Precision::Bf16) return firstOpsetWithBFloat16(node).value_or(0);
    if (precision == Precision::Fp16 && node.isAny({"Clip", "CumSum", "RoiAlign"}))
        return node.is("Clip") ? 12 : node.is("CumSum") ? 14 : 16;
    return rulesOf(Target::OnnxRuntime).leastOpset(model, node, precision);
}

}  // namespace

TargetRules onnxRuntimeCudaRules() {
    TargetRules rules = onnxRuntimeRules();
    rules.title = "ONNX Runtime on CUDA";
    rules.simulatedTypes.clear();
    rules.blocks.canRoundInput = rules.hasIntegerLstm = false;
    rules.usualFormats = {Format::parse("w4-sym")};  // the only form that its CUTLASS kernel takes
    rules.obstacle = obstacle;
    rules.leastOpset = leastOpset;
    rules.cautions.clear();
    for (const Precision precision : {Precision::Int8, Precision::Int8Dynamic, Precision::W8A16, Precision::Fp8})
        rules.refusals[precision] = formatted(
            "ONNX Runtime's CUDA provider has no kernels that compute in {}; choose fp16, bf16, w8 or w4, or target "
            "tensorrt",
            nameOf(precision));
    return rules;
}

}  // namespace ql
