#include "core/engine/placement.h"

#include <ranges>

#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

/// The operators whose inputs are neither all moved, nor only the first. The CPU reads their lengths and positions.
const std::map<std::string, Placement> kMixed{
    {"Attention", {Placement::OnDevice, 6}},
    {"DequantizeLinear", {Placement::OnDevice, 2}},  // of 8-bit floats, like the next
    {"QuantizeLinear", {Placement::OnDevice, 2}},
    {"com.microsoft.GatherBlockQuantized", {Placement::OnDevice, 4, {1}}},
    {"com.microsoft.GroupQueryAttention", {Placement::OnDevice, 9, {5, 6}}},
    {"com.microsoft.MatMulNBits", {Placement::OnDevice, 4}},
    {"com.microsoft.RotaryEmbedding", {Placement::OnDevice, 4, {1}}},
};

bool isIndexType(DType type) { return type == DType::Int64 || type == DType::Int32 || type == DType::Bool; }

/// The shapes, and the integers that are computed from those and from the model's integer inputs alone.
IdVector<TensorId, bool> knownBeforeRun(const Model& model, IdVector<TensorId, bool> known) {
    for (const TensorId id : model.inputs()) known[id] = isIndexType(model.typeOf(id));
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if (!node.subgraphs().empty() ||
            std::ranges::any_of(node.inputs, [&](TensorId input) { return input.valid() && !known[input]; }))
            continue;
        for (const TensorId output : node.outputs)
            if (output.valid() && isIndexType(model.typeOf(output))) known[output] = true;
    }
    return known;
}

}  // namespace

Placement placementOf(const Model& model, const Step& step, const IdVector<TensorId, bool>& isShape) {
    const Node& node = model[step.subject];
    const Operator* op = nativeOperator(model, node);
    if (op == nullptr) return {};
    if (node.isAny({"Identity", "If", "Loop", "Scan", "Shape", "Size"})) return {Placement::Untouched};
    if (std::ranges::any_of(step.outputs, [&](TensorId id) { return id.valid() && isShape[id]; })) return {};
    if (op->formula != nullptr || node.op.ends_with("Normalization") || node.isAny({"Concat", "Einsum", "Softmax"}))
        return {Placement::OnDevice, step.inputs.size()};
    if (const auto found = kMixed.find(node.qualifiedOp()); found != kMixed.end()) return found->second;
    const bool readsOne =
        isConvOrMatMul(node) || picksElements(node) || node.op.starts_with("Reduce") ||
        node.op.starts_with("QLinear") || node.op.ends_with("Integer") ||
        node.isAny({"AveragePool", "CastLike", "Dropout", "DynamicQuantizeLinear", "GatherElements", "GatherND",
                    "GlobalAveragePool", "GlobalMaxPool", "LogSoftmax", "Pad", "Resize", "Upsample"});
    return readsOne ? Placement{Placement::OnDevice, 1} : Placement();
}

IdVector<TensorId, bool> shapeArithmetic(const Model& model) {
    IdVector<TensorId, bool> onCpu = shapeTensors(model);
    const IdVector<TensorId, bool> known = knownBeforeRun(model, onCpu);
    const std::vector<NodeId> nodes = liveNodes(model);
    for (const NodeId id : nodes | std::views::reverse) {
        const Node& node = model[id];
        const Placement placement = placementOf(model, stepFor(model, id), onCpu);
        const bool isOnCpu =
            std::ranges::any_of(node.outputs, [&](TensorId output) { return output.valid() && onCpu[output]; });
        if (placement.kind == Placement::Untouched ? !(isOnCpu && node.is("Identity"))
                                                   : placement.kind == Placement::OnHost && !isOnCpu)
            continue;
        for (size_t i = 0; i < node.inputs.size(); ++i)
            if (node.inputs[i].valid() && known[node.inputs[i]] && !placement.moves(i)) onCpu[node.inputs[i]] = true;
    }
    return onCpu;
}

}  // namespace ql
