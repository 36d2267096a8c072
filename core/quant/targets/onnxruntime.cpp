// ONNX Runtime's CPU provider.

#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// Returns 12 for the FP16 ReduceMean of a decomposed norm, and otherwise 0. Before opset 12, a Pow's exponent must
/// have the type of its base, which in FP16 breaks ONNX Runtime's fusion of the norm.
int opsetForNorms(const Model& model, const Node& node, Precision precision) {
    constexpr int kOwnExponentType = 12;
    const NodeId producer = node.is("ReduceMean") ? model[node.input(0)].producer : NodeId();
    return precision == Precision::Fp16 && producer.valid() && model[producer].is("Pow") ? kOwnExponentType : 0;
}

/// Rules out 16-bit scatters with a reduction. The provider runs other FP16 nodes in FP32, but it has kernels for
/// these, which fail only at run time.
std::string obstacle(const Model& /*model*/, const Node& node, Precision precision) {
    const bool reduces = node.isAny({"ScatterND", "ScatterElements"}) && node.word("reduction", "none") != "none";
    return reduces && halfTypeOf(precision) != DType::Undefined
               ? formatted("ONNX Runtime's {} has no reduction in 16 bits", node.op)
               : "";
}

}  // namespace

TargetRules onnxRuntimeRules() {
    return {.title = "ONNX Runtime",
            .quantizedResults = QuantizedResults::ExceptMatMulAndGemm,
            .quantizesBias = true,
            .hasIntegerLstm = true,
            .mixesInt8 = true,
            .pairsSaturate = true,
            .simulatedTypes = {DType::BFloat16},
            .loadsInOrt = true,
            .blocks = {.reader = BlockRules::Reader::MatMulNBits, .canRoundInput = true, .takesHalfScales = true},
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
