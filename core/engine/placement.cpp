#include "core/engine/placement.h"

#include "core/model/operators.h"

namespace ql {

Placement placementOf(const Model& model, const Step& step, const IdVector<TensorId, bool>& isShape) {
    const Node& node = model[step.subject];
    const Operator* op = nativeOperator(model, node);
    if (op == nullptr || !node.domain.empty()) return {};
    if (node.isAny({"Identity", "If", "Loop", "Scan", "Shape", "Size"})) return {Placement::Untouched};
    if (std::ranges::any_of(step.outputs, [&](TensorId id) { return id.valid() && isShape[id]; })) return {};
    if (op->formula != nullptr || node.isAny({"Concat", "Einsum", "InstanceNormalization", "GroupNormalization",
                                              "LayerNormalization", "RMSNormalization", "Softmax"}))
        return {Placement::OnDevice, step.inputs.size()};
    constexpr size_t kAttentionTensors = 6;  // its last input holds lengths, which the CPU reads
    if (node.is("Attention")) return {Placement::OnDevice, std::min(step.inputs.size(), kAttentionTensors)};
    const bool readsOne =
        isConvOrMatMul(node) || picksElements(node) || node.op.starts_with("Reduce") ||
        node.op.starts_with("QLinear") || node.op.ends_with("Integer") ||
        node.isAny({"AveragePool", "CastLike", "Dropout", "DynamicQuantizeLinear", "GlobalAveragePool", "GlobalMaxPool",
                    "LogSoftmax", "LpNormalization", "Pad", "Resize", "Upsample"});
    return readsOne ? Placement{Placement::OnDevice, 1} : Placement();
}

}  // namespace ql
