// Qualcomm's NPU (the HTP), through ONNX Runtime's QNN provider.

#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

bool joins(const Node& node) { return TargetRules::hasIntegerKernel(node) || node.isAny({"HardSigmoid", "HardSwish"}); }

std::string obstacle(const Model& model, const Node& node, Precision precision) {
    // An LSTM that the file has in FP16 crashes the provider.
    if (!hasQuantizedWeights(precision))
        return node.is("Mean") || hasTrait(node, OpTrait::Recurrent)
                   ? formatted("the provider takes {} only in FP32, which it narrows itself", node.op)
                   : "";
    const ValueType& second = node.input(1).valid() ? model[node.input(1)].type : ValueType();
    if (node.is("MatMul") && model.weightOf(node.input(1)) != nullptr && second.rank() != 2)
        return "the NPU has an integer form only for one matrix of weights";
    if (node.is("Gemm") && node.input(2).valid()) {
        const Weight* bias = model.weightOf(node.input(2));
        if (bias == nullptr || (bias->shape().size() == 2 && bias->shape()[0] > 1))
            return "the NPU's integer Gemm adds only a constant row";
    }
    return "";
}

/// Whether this Erf looks like part of a decomposed Gelu, which the provider recognises.
bool isInGelu(const Model& model, const Node& node) {
    const NodeId producer = model[node.input(0)].producer;
    return producer.valid() && model[producer].isAny({"Div", "Mul"}) &&
           model.weightOf(model[producer].input(1)) != nullptr;
}

bool lacksOperator(const Node& node) {
    if (!node.domain.empty())
        return std::ranges::count(std::to_array<std::string_view>(
                                      {"DequantizeLinear", "FusedMatMul", "Gelu", "QuantizeLinear", "QuickGelu"}),
                                  node.op) == 0;
    return node.isAny({"Acos",
                       "Acosh",
                       "AffineGrid",
                       "Asin",
                       "Asinh",
                       "Atanh",
                       "BitCast",
                       "BitShift",
                       "Celu",
                       "CenterCropPad",
                       "Col2Im",
                       "Compress",
                       "ConvInteger",
                       "Cosh",
                       "CumProd",
                       "DFT",
                       "DeformConv",
                       "Det",
                       "DynamicQuantizeLinear",
                       "Hardmax",
                       "If",
                       "Loop",
                       "MatMulInteger",
                       "MaxUnpool",
                       "MeanVarianceNormalization",
                       "RNN",
                       "ReduceL1",
                       "ReduceLogSum",
                       "ReduceLogSumExp",
                       "ReduceProd",
                       "ReduceSumSquare",
                       "ReverseSequence",
                       "Scan",
                       "Shrink",
                       "Sinh",
                       "Softsign",
                       "TensorScatter",
                       "Trilu",
                       "Unique"}) ||
           node.op.starts_with("Bitwise") || handlesContainersOrText(node);
}

std::string whyOffTheNpu(const Model& model, const Node& node) {
    constexpr int kMostAxes = 5;
    if (lacksOperator(node)) return "the NPU has no such operator";
    if (node.isAny({"NonZero", "NonMaxSuppression", "Range", "ConstantOfShape"}))
        return "the size of its result depends on the data";
    if (node.is("Erf") && !isInGelu(model, node)) return "the NPU has it only as part of a Gelu";
    if (node.is("Sum") && node.inputs.size() < 2) return "the NPU needs two operands";
    if (node.is("Gemm") && (node.real("alpha", 1) != 1 || node.real("beta", 1) != 1))
        return "the NPU has no alpha or beta";
    if (const int64_t axis = node.is("LayerNormalization") ? node.integer("axis", -1) : -1;
        (axis != -1 && axis + 1 != model[node.input(0)].type.rank()) ||
        (node.is("LayerNormalization") && node.outputs.size() > 1))
        return "the NPU normalises only the last axis, and gives no mean";
    if (node.output().valid() && model[node.output()].type.rank() > kMostAxes)
        return formatted("the NPU has at most {} axes", kMostAxes);
    return "";
}

Objection objection(const Model& model, const Node& node) {
    const std::string reason = whyOffTheNpu(model, node);
    return {reason.empty() ? "" : reason + ", so it falls back to the CPU where the session allows that"};
}

}  // namespace

TargetRules qnnRules() {
    TargetRules rules{
        .title = "Qualcomm QNN",
        .quantizedResults = QuantizedResults::All,
        .quantizesBias = true,
        .gathersInt8 = false,
        .multipliesInt16 = false,
        .hasFloat32 = false,
        .needsFixedShapes = true,
        .joins = joins,
        .obstacle = obstacle,
        // The NPU accepts per-channel scales for a grouped ConvTranspose too, but silently computes garbage.
        .scalesChannels = [](const Node& node) { return !node.is("ConvTranspose") || node.integer("group", 1) == 1; },
        .objection = objection};
    for (const Precision precision :
         {Precision::Bf16, Precision::Int8Dynamic, Precision::W8, Precision::W4, Precision::Fp8})
        rules.refusals[precision] =
            formatted("Qualcomm's NPU does not run {} in this form; choose int8, w8a16 or fp16, or another target",
                      nameOf(precision));
    return rules;
}

}  // namespace ql
