// ONNX Runtime's CPU provider.

#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// Until opset 12 a Pow's exponent has its base's type. In FP16, that breaks the fusion of a spelled-out norm.
int opsetForNorms(const Model& model, const Node& node, Precision precision) {
    constexpr int kOwnExponentType = 12;
    const NodeId maker = node.is("ReduceMean") ? model[node.input(0)].producer : NodeId();
    return precision == Precision::Fp16 && maker.valid() && model[maker].is("Pow") ? kOwnExponentType : 0;
}

/// It computes other FP16 nodes in FP32, but has kernels for these, which refuse only when they run.
std::string obstacle(const Model& /*model*/, const Node& node, Precision precision) {
    const bool reduces = node.isAny({"ScatterND", "ScatterElements"}) && node.word("reduction", "none") != "none";
    return reduces && halfTypeOf(precision) != DType::Undefined
               ? formatted("ONNX Runtime's {} has no reduction in 16 bits", node.op)
               : "";
}

}  // namespace

TargetRules onnxRuntimeRules() {
    return {.title = "ONNX Runtime",
            .quantizedResults = QuantizedResults::ExceptMatrixProducts,
            .quantizesBias = true,
            .hasIntegerLstm = true,
            .pairsSaturate = true,
            .simulatedTypes = {DType::BFloat16},
            .loadsInOrt = true,
            .blocks = {.reader = BlockRules::Reader::MatMulNBits, .canRoundInput = true},
            .obstacle = obstacle,
            .leastOpset = opsetForNorms,
            .cautions = {{Precision::Bf16,
                          "ONNX Runtime's CPU provider has no BF16 arithmetic, so this file has BF16's size and "
                          "numbers, and is no faster than FP32; target `onnxruntime-cuda` computes in BF16"},
                         {Precision::W8A16,
                          "ONNX Runtime's CPU provider has no 16-bit integer kernels, so this file is slower than FP32 "
                          "there; it is for accelerators that have them"},
                         {Precision::Fp8,
                          "ONNX Runtime's CPU provider has no FP8 arithmetic, so this file gives FP8's numbers more "
                          "slowly than FP32; target `tensorrt` is the one to deploy"}}};
}

}  // namespace ql
