#include "core/compare/rounding.h"

#include "core/model/operators.h"

namespace ql {
namespace {

/// Reads a quantizer from the node's scale input at index `slot`, and the zero point that follows it. Returns nullopt
/// unless they are constants of one element. A missing zero point is 0, in the type of the integers before the scale.
std::optional<Quantizer> quantizerAt(const Model& model, const Node& node, size_t slot) {
    const Weight* scale = model.weightOf(node.input(slot));
    const Weight* zero = model.weightOf(node.input(slot + 1));
    if (scale == nullptr || scale->size() != 1 || !isFloat(scale->type())) return std::nullopt;
    if (!node.input(slot + 1).valid()) {
        const DType type = model.typeOf(node.input(slot - 1));
        if (type != DType::Undefined && !isInteger(type)) return std::nullopt;
        return Quantizer{isInteger(type) ? type : DType::UInt8, scale->value().item<float>(), 0};
    }
    if (zero == nullptr || zero->size() != 1 || !isInteger(zero->type())) return std::nullopt;
    return Quantizer{zero->type(), scale->value().item<float>(), zero->value().item<int32_t>()};
}

/// Finds the quantizer of an integer tensor from a node that reads it. QLinearConv and similar operators take each
/// operand's scale and zero point right after the operand. The integers may first pass through nodes that only
/// rearrange them, such as a Flatten.
std::optional<Quantizer> quantizerOfLevels(const Model& model, const Uses& uses, TensorId levels) {
    for (std::vector<TensorId> pending{levels}; !pending.empty();) {
        const TensorId id = pending.back();
        pending.pop_back();
        for (const NodeId reader : uses.readers[id]) {
            const Node& node = model[reader];
            if (node.op.starts_with("QLinear") || node.op == "DequantizeLinear" || node.op == "QGemm")
                return quantizerAt(model, node, std::ranges::find(node.inputs, id) - node.inputs.begin() + 1);
            if (picksElements(node) && node.input(0) == id && node.output().valid()) pending.push_back(node.output());
        }
    }
    return std::nullopt;
}

}  // namespace

Rounding roundingOf(const Model& model, const Uses& uses, TensorId id) {
    const auto readerOf = [&](TensorId tensor, std::string_view ending) {
        for (const NodeId reader : tensor.valid() ? uses.readers[tensor] : std::vector<NodeId>())
            if (model[reader].op.ends_with(ending) && model[reader].input(0) == tensor) return reader;
        return NodeId();
    };
    const auto makerOf = [&](TensorId tensor, std::string_view ending) {
        const NodeId maker = tensor.valid() ? model[tensor].producer : NodeId();
        return maker.valid() && model[maker].op.ends_with(ending) ? maker : NodeId();
    };
    // In an FP8 export, a Sum of one input stands between the tensor and its Q. Look through that Sum.
    for (const NodeId reader : uses.readers[id])
        if (model[reader].is("Sum") && onlyConverts(model, model[reader]) &&
            readerOf(model[reader].output(), "QuantizeLinear").valid())
            return roundingOf(model, uses, model[reader].output());
    NodeId dequantizeNode = makerOf(id, "DequantizeLinear");
    NodeId quantizeNode = dequantizeNode.valid() ? makerOf(model[dequantizeNode].input(0), "QuantizeLinear")
                                                 : readerOf(id, "QuantizeLinear");
    if (quantizeNode.valid() && !dequantizeNode.valid())
        dequantizeNode = readerOf(model[quantizeNode].output(), "DequantizeLinear");
    if (quantizeNode.valid() && dequantizeNode.valid())
        return {model[quantizeNode].input(0), model[dequantizeNode].output(),
                quantizerAt(model, model[dequantizeNode], 1)};
    if (isFloat(model.typeOf(id))) return {};

    return {.quantizer = quantizerOfLevels(model, uses, id)};
}

}  // namespace ql
