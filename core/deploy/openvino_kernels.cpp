// Which of an export's nodes OpenVINO runs in integers, and why the others stay in float.
#include "core/deploy/kernels_used.h"
#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

bool readsBytes(const KernelTime& kernel) {
    return kernel.implementation.ends_with("_I8") || kernel.implementation.ends_with("_i8");
}

/// Whether the node's second input is quantized. This looks through the Reshape or Transpose that follows the DQ of
/// block-quantized weights.
bool hasQuantizedWeights(const Model& model, const Node& node) {
    TensorId id = node.input(1);
    while (id.valid() && model[id].producer.valid() && model[model[id].producer].isAny({"Reshape", "Transpose"}))
        id = model[model[id].producer].input(0);
    return node.op == "MatMulNBits" || isDequantized(model, id);
}

std::string reasonFor(const Model& model, const Node& node, const KernelTime& kernel) {
    if (isHalf(model.typeOf(node.input(0))) && node.op != "MatMulNBits")
        return kernel.implementation.ends_with("f32") ? "it is in 16 bits, which OpenVINO widens to FP32 here"
                                                      : "it is in 16 bits";
    const bool readsQuantized = isDequantized(model, node.input(0));
    if (multiplies(node.op) && !readsQuantized && hasQuantizedWeights(model, node) && !node.op.starts_with("QLinear"))
        return "only its weights are quantized, and OpenVINO's accuracy mode multiplies them in float";
    if (isIntegerKernel(node)) return "OpenVINO turns this integer operator into a float one";
    if (!readsQuantized || (multiplies(node.op) && !hasQuantizedWeights(model, node)))
        return "the export leaves it in float";
    const Node& dequantizer = model[model[node.input(0)].producer];
    if (!isByte(model.typeOf(dequantizer.input(0))))
        return "OpenVINO's CPU plugin has integer kernels only for 8-bit integer activations";
    if (model.weightOf(dequantizer.input(1)) == nullptr)
        return "OpenVINO has no integer kernel for a dynamic range; use static INT8";
    if (node.is("MatMul") && isDequantized(model, node.input(1)) &&
        model.typeOf(model[model[node.input(1)].producer].input(0)) == DType::UInt8)
        return "OpenVINO multiplies in integers only if the second operand is symmetric int8";
    return multiplies(node.op) ? "its scales or attributes do not fit OpenVINO's integer kernel"
                               : "OpenVINO has no integer kernel for it in this form";
}

}  // namespace

std::vector<KernelUsed> kernelsUsedByOpenVino(const Model& exported, const std::vector<KernelTime>& kernels) {
    constexpr int kLongestChain = 16;
    const auto holdsSeveral = [](const KernelTime& kernel) {
        return kernel.op == "Subgraph" || kernel.op.find("Attention") != std::string::npos;
    };
    std::map<NodeId, const KernelTime*> own;
    for (const KernelTime& kernel : kernels) {
        if (!kernel.node.valid() || kernel.op == "Reorder" || kernel.op.ends_with("queeze") || kernel.op == "Reshape")
            continue;
        if (!multiplies(exported[kernel.node].op) || multiplies(kernel.op) || holdsSeveral(kernel))
            own.emplace(kernel.node, &kernel);
    }
    const Uses uses(exported);
    // Attention's first MatMul has no kernel of its own. It is part of a kernel named after a later node, so search
    // forward.
    const auto kernelOf = [&](NodeId id) -> const KernelTime* {
        if (own.contains(id)) return own[id];
        NodeId at = id;
        for (int step = 0; multiplies(exported[id].op) && at.valid() && step < kLongestChain; ++step) {
            if (own.contains(at)) return holdsSeveral(*own[at]) ? own[at] : nullptr;
            at = firstReaderOf(exported, uses, at);
        }
        return nullptr;
    };
    const auto labels = nodeLabels(exported);
    std::vector<KernelUsed> used;
    for (const NodeId id : nodesToReport(exported)) {
        const Node& node = exported[id];
        const KernelTime* kernel = kernelOf(id);
        if (kernel != nullptr && kernel->op == "Subgraph" && isDequantized(exported, node.input(0))) {
            // A Subgraph kernel reports only its first input's type, and may quantize or dequantize inside.
            if (multiplies(node.op))
                used.push_back({labels[id], node.op, kernel->op, false,
                                "OpenVINO does not list the types inside a fused Subgraph", false});
        } else if (kernel != nullptr) {
            const bool isInteger = readsBytes(*kernel);
            used.push_back(
                {labels[id], node.op, kernel->op, isInteger, isInteger ? "" : reasonFor(exported, node, *kernel)});
        } else if (multiplies(node.op)) {
            used.push_back({labels[id], node.op, "", false,
                            node.graph != kMainGraph ? "OpenVINO does not list the kernels inside a branch or a loop"
                                                     : "it was not found among OpenVINO's kernels",
                            false});
        }
    }
    return used;
}

}  // namespace ql
