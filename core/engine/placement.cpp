#include "core/engine/placement.h"

#include <ranges>

#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

/// The placements of operators that move some of their inputs to the device, but not just the first. The rest, such as
/// lengths and positions, are read by the CPU.
const std::map<std::string, Placement> kPartialPlacements{
    {"Attention", {Placement::OnDevice, 6}},
    {"DequantizeLinear", {Placement::OnDevice, 2}},  // this row and the next are for 8-bit floats
    {"QuantizeLinear", {Placement::OnDevice, 2}},
    {"com.microsoft.GatherBlockQuantized", {Placement::OnDevice, 4, {1}}},
    {"com.microsoft.GroupQueryAttention", {Placement::OnDevice, 9, {5, 6}}},
    {"com.microsoft.MatMulNBits", {Placement::OnDevice, 4}},
    {"com.microsoft.RotaryEmbedding", {Placement::OnDevice, 4, {1}}},
};

bool isIndexType(DType type) { return type == DType::Int64 || type == DType::Int32 || type == DType::Bool; }

/// Extends `known`, which marks the shape tensors, with the model's integer and bool inputs, and with every such tensor
/// that is computed from known tensors alone.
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
    if (const auto found = kPartialPlacements.find(node.qualifiedOp()); found != kPartialPlacements.end())
        return found->second;
    const bool movesOnlyFirst =
        isConvOrMatMul(node) || picksElements(node) || node.op.starts_with("Reduce") ||
        node.op.starts_with("QLinear") || node.op.ends_with("Integer") ||
        node.isAny({"AveragePool", "CastLike", "Dropout", "DynamicQuantizeLinear", "GatherElements", "GatherND",
                    "GlobalAveragePool", "GlobalMaxPool", "LogSoftmax", "Pad", "Resize", "Upsample"});
    return movesOnlyFirst ? Placement{Placement::OnDevice, 1} : Placement();
}

IdVector<TensorId, bool> shapeArithmetic(const Model& model) {
    IdVector<TensorId, bool> onCpu = shapeTensors(model);
    const IdVector<TensorId, bool> known = knownBeforeRun(model, onCpu);
    const std::vector<NodeId> nodes = liveNodes(model);
    // Walk backwards, and keep a known tensor on the CPU if one of its readers needs it there.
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
