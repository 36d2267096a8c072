#include "core/deploy/kernels_used.h"

#include <unordered_map>

#include "core/model/labels.h"
#include "core/model/operators.h"

namespace ql {
namespace {

/// Returns the QuantizeLinear that follows the node, directly or after a Relu or Clip. The id is invalid if none does.
NodeId quantizerAfter(const Model& model, const Uses& uses, NodeId id) {
    NodeId next = firstReaderOf(model, uses, id);
    if (next.valid() && model[next].isAny({"Relu", "Clip"})) next = firstReaderOf(model, uses, next);
    return next.valid() && model[next].is("QuantizeLinear") ? next : NodeId();
}

/// Traces the nodes of an exported model to the nodes of ONNX Runtime's optimised graph.
class Tracer {
public:
    Tracer(const Model& exported, const Model& optimised)
        : exported_(exported), optimised_(optimised), uses_(exported) {
        for (const TensorId id : optimised.values.ids())
            if (optimised[id].producer.valid()) tensorsByName_.emplace(optimised[id].name, id);
        for (const NodeId id : optimised.nodes.ids()) nodesByName_.emplace(optimised[id].name, id);
    }

    /// Returns the optimised node that computes node `id`, or an invalid id. A node of the same name and a related
    /// operator is taken first. Otherwise, since fusion keeps the name of a chain's last tensor, this walks forward to
    /// the first tensor whose name survives, then back from that tensor's producer to a related operator.
    NodeId successorOf(NodeId id) const {
        constexpr int kLongestChain = 16;
        const Node& node = exported_[id];
        const auto isRelated = [&](const Node& other) {
            return multiplies(node.op) ? multiplies(other.op) : other.op.find(node.op) != std::string::npos;
        };
        if (const auto same = nodesByName_.find(node.name);
            !node.name.empty() && nodesByName_.count(node.name) == 1 && isRelated(optimised_[same->second]))
            return same->second;
        NodeId at = id;
        for (int step = 0; at.valid() && step < kLongestChain; ++step, at = firstReaderOf(exported_, uses_, at)) {
            const auto found = exported_[at].output().valid()
                                   ? tensorsByName_.find(exported_[exported_[at].output()].name)
                                   : tensorsByName_.end();
            if (found == tensorsByName_.end()) continue;
            NodeId producer = optimised_[found->second].producer;
            for (int back = 0; producer.valid() && back <= step + 1 && !isRelated(optimised_[producer]); ++back)
                producer = optimised_[producer].input(0).valid() ? optimised_[optimised_[producer].input(0)].producer
                                                                 : NodeId();
            return producer.valid() && isRelated(optimised_[producer]) ? producer : NodeId();
        }
        return {};
    }

    /// Returns the likely reason why ONNX Runtime computes the node in float.
    std::string reasonFor(NodeId id) const {
        const Node& node = exported_[id];
        const bool isProductOfBytes =
            isDequantized(exported_, node.input(0)) && isDequantized(exported_, node.input(1));
        if (isHalf(exported_.typeOf(node.input(0))))
            return "it is in 16 bits, which ONNX Runtime's CPU provider widens to FP32";
        if (isDequantized(exported_, node.input(0)) &&
            !isByte(exported_.typeOf(exported_[exported_[node.input(0)].producer].input(0))))
            return "ONNX Runtime's CPU provider has integer kernels only for 8-bit activations";
        if (multiplies(node.op) && !isProductOfBytes) return "the export leaves it in float";
        if (node.is("ConvTranspose")) return "ONNX Runtime has no integer ConvTranspose";
        const Node& dequantizer = exported_[exported_[node.input(0)].producer];
        if (node.isAny({"Conv", "Gemm"}) && exported_.weightOf(dequantizer.input(1)) == nullptr)
            return "ONNX Runtime has a kernel from a dynamic range to a float result only for MatMul; use static INT8";
        if (node.is("Conv") && !quantizerAfter(exported_, uses_, id).valid())
            return "ONNX Runtime needs a Q after a Conv, and there is none";
        if (node.is("Conv") && node.input(2).valid() && !isDequantized(exported_, node.input(2)))
            return "its bias is not int32";
        if (exported_.typeOf(dequantizer.input(0)) == DType::Int8 &&
            exported_.weightOf(dequantizer.input(0)) == nullptr)
            return "its activations are symmetric int8, which ONNX Runtime fuses on x86 only with one reader and no "
                   "Relu after";
        if (node.is("MaxPool") && node.opset >= 22) return "ONNX Runtime keeps MaxPool in float from opset 22";
        return multiplies(node.op) ? "its scales or attributes do not fit ONNX Runtime's integer kernel"
                                   : "ONNX Runtime has no integer kernel for it in this form";
    }

private:
    const Model& exported_;
    const Model& optimised_;
    Uses uses_;
    std::unordered_map<std::string_view, TensorId> tensorsByName_;
    std::unordered_multimap<std::string_view, NodeId> nodesByName_;
};

}  // namespace

bool isIntegerKernel(const Node& node) {
    return node.op.starts_with("QLinear") || node.op.find("Integer") != std::string::npos ||
           (node.op.starts_with("DynamicQuantize") && node.op != "DynamicQuantizeLinear") || node.op == "QGemm" ||
           node.op == "QAttention" || node.op == "MatMulNBits";
}

NodeId firstReaderOf(const Model& model, const Uses& uses, NodeId id) {
    const TensorId output = model[id].output();
    return output.valid() && !uses.readers[output].empty() ? uses.readers[output].front() : NodeId();
}

std::vector<NodeId> nodesToReport(const Model& exported) {
    const Uses uses(exported);
    const IdVector<TensorId, bool> constant = constantTensors(exported);
    std::vector<NodeId> nodes = liveNodes(exported);
    std::erase_if(nodes, [&](NodeId id) {
        const Node& node = exported[id];
        const bool isWrapped = isDequantized(exported, node.input(0)) && !node.is("QuantizeLinear") &&
                               quantizerAfter(exported, uses, id).valid();
        return !node.output().valid() || constant[node.output()] ||
               !(multiplies(node.op) || isWrapped || isIntegerKernel(node));
    });
    return nodes;
}

std::vector<KernelUsed> kernelsUsed(const Model& exported, const Model& optimised) {
    const Tracer tracer(exported, optimised);
    const auto labels = nodeLabels(exported);
    std::vector<KernelUsed> kernels;
    for (const NodeId id : nodesToReport(exported)) {
        const Node& node = exported[id];
        const NodeId successor = tracer.successorOf(id);
        if (!successor.valid()) {
            if (multiplies(node.op))
                kernels.push_back({labels[id], node.op, "", false, "it was not found in the optimised graph", false});
            continue;
        }
        const Node& kernel = optimised[successor];
        const bool isInteger =
            isIntegerKernel(kernel) || (picksElements(node) && !isDequantized(optimised, kernel.input(0)));
        kernels.push_back({labels[id], node.op, kernel.op, isInteger, isInteger ? "" : tracer.reasonFor(id)});
    }
    return kernels;
}

}  // namespace ql
