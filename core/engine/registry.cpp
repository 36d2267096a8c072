#include "core/engine/registry.h"

#include <unordered_map>

#include "core/engine/formula.h"
#include "core/model/understanding.h"

namespace ql {
namespace {

bool covers(const Operator& op, DType type) {
    if (type == DType::Opaque) return (op.traits & kPassesOpaque) != 0;
    return type == DType::Undefined || isNumeric(type) || (op.traits & kAnyType) != 0;
}

}  // namespace

const Operator* findOperator(std::string_view name) {
    static const auto kByName = [] {
        std::unordered_map<std::string_view, Operator> byName;
        for (const auto family :
             {attentionOperators, blockOperators, controlOperators, einsumOperators, elementwiseOperators,
              generatorOperators, genaiOperators, indexingOperators, linearOperators, movementOperators, normOperators,
              poolOperators, quantizeOperators, recurrentOperators, reduceOperators, resizeOperators, signalOperators})
            for (const Operator& op : family()) byName.emplace(op.name, op);
        return byName;
    }();
    const auto found = kByName.find(name);
    return found != kByName.end() ? &found->second : nullptr;
}

const Operator* nativeOperator(const Model& model, const Node& node) {
    const bool hasFloat8 = (node.is("QuantizeLinear") && model.typeOf(node.output()) == DType::Float8E4M3) ||
                           (node.is("DequantizeLinear") && model.typeOf(node.input(0)) == DType::Float8E4M3);
    const Operator* op = findOperator(hasFloat8 ? node.op + " of float8" : node.qualifiedOp());
    if (op == nullptr || !isUnderstood(node) || (op->accepts != nullptr && !op->accepts(node))) return nullptr;
    const auto isCovered = [&](TensorId id) { return covers(*op, model.typeOf(id)); };
    return std::ranges::all_of(node.inputs, isCovered) && std::ranges::all_of(node.outputs, isCovered) ? op : nullptr;
}

void runOperator(const Operator& op, Call& call) {
    const DType type = call.has(0) ? call[0].type() : DType::Undefined;
    const bool widens = (op.traits & (kWidens | kWidensOnCpu)) != 0 && isHalf(type);
    const bool widensInputs = widens && ((op.traits & kWidens) != 0 || call[0].device() == nullptr);
    for (Tensor& input : call.inputs) {
        if (!covers(op, input.type())) unsupported("there is no native kernel for {}", input.type());
        if (widensInputs && isHalf(input.type())) input = input.to(DType::Float32);
        if ((op.traits & kAnyLayout) == 0 && op.formula == nullptr && input.layout() != Layout::Plain)
            input = input.plain();
    }
    if (op.run != nullptr) {
        op.run(call);
    } else {
        runFormula(op, call);
    }
    for (size_t i = 0; widens && i < call.outputs.size(); ++i)
        if (call.outputs[i].type() == DType::Float32 &&
            call.runner.model().typeOf(call.node.output(i)) != DType::Float32)
            call.outputs[i] = call.outputs[i].to(type);
}

}  // namespace ql
