#include "core/task/makers.h"

#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/support/names.h"
#include "core/task/class_scores.h"

namespace ql {
namespace {

/// If the node only applies an activation or a BatchNormalization, scales by a constant or adds a bias, returns its
/// data input. Returns an invalid id if the node does more, such as adding a grid of anchors.
TensorId rescaledInputOf(const Model& model, const Node& node, const IdVector<TensorId, bool>& constant) {
    if (node.isAny({"Relu", "Exp", "Sigmoid", "Softplus", "Clip", "Pow", "BatchNormalization"})) return node.input(0);
    if (!node.isAny({"Mul", "Div", "Add", "Sub"}) || !node.input(0).valid() || !node.input(1).valid() ||
        constant[node.input(0)] == constant[node.input(1)])
        return {};
    const size_t fixed = constant[node.input(0)] ? 0 : 1;
    const auto isLong = [](int64_t size) { return size != 1; };
    const Value& operand = model[node.input(fixed)];
    const bool isBias = operand.type.dims && std::ranges::count_if(operand.type.sizes(), isLong) <= 1;
    return node.isAny({"Mul", "Div"}) || isBias ? node.input(1 - fixed) : TensorId();
}

}  // namespace

const Node* makerOf(const Model& model, TensorId id) {
    while (id.valid() && model[id].producer.valid()) {
        const Node& node = model[model[id].producer];
        if (!hasTrait(node, OpTrait::Moves) && !onlyConverts(model, node) &&
            !node.isAny({"Concat", "Resize", "Upsample"}))
            return &node;
        id = node.input(0);
    }
    return nullptr;
}

bool holdsUndecodedBoxes(const Model& model, TensorId id) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    bool hasSigmoid = false;
    for (const Node* node = makerOf(model, id); node != nullptr;
         node = makerOf(model, rescaledInputOf(model, *node, constant))) {
        if (isConvOrMatMul(*node)) return !hasSigmoid || !node->isAny({"MatMul", "Gemm"});
        hasSigmoid = hasSigmoid || node->is("Sigmoid");
    }
    return false;
}

bool rulesOutClasses(const Model& model, TensorId output) {
    const std::string name = lowerCase(model[output].name);
    for (const std::string_view word : {"box", "coord", "landmark", "keypoint"})
        if (name.find(word) != std::string::npos) return true;
    const Node* maker = makerOf(model, output);
    const Node* divisor = maker != nullptr && maker->is("Div") ? makerOf(model, maker->input(1)) : nullptr;
    if (divisor != nullptr && divisor->isAny({"Clip", "Max"})) divisor = makerOf(model, divisor->input(0));
    return isEmbedding(model, output) || (divisor != nullptr && divisor->isAny({"ReduceL2", "Sqrt"}));
}

bool holdsSeparateScores(const Model& model, TensorId output) {
    const Node* maker = makerOf(model, output);
    return maker != nullptr && maker->is("Sigmoid");
}

}  // namespace ql
