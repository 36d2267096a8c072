#include "core/quant/emit/qnn_rewrites.h"

#include "core/model/operators.h"
#include "core/model/schema.h"
#include "core/quant/decide/hazards.h"

namespace ql {
namespace {

/// If the node is a Mul or Div by a scalar constant that shrinks the other operand, returns that constant's input
/// index.
std::optional<size_t> shrinkingFactor(const Model& model, const Node& node) {
    for (size_t slot = node.is("Div") ? 1 : 0; slot < 2 && node.isAny({"Mul", "Div"}); ++slot)
        if (const Weight* factor = model.weightOf(node.input(slot)); factor != nullptr && factor->size() == 1 &&
                                                                     factor->shape().size() <= 1 &&
                                                                     (factor->extent().greatest < 1) == node.is("Mul"))
            return slot;
    return std::nullopt;
}

bool clipsAlike(const Quantizer& quantizer, const Bounds& bounds) {
    const Range span = quantizer.span();
    return span.low >= bounds.low && span.high <= bounds.high;
}

/// Replaces a Clip by a Max and a Min. The provider assumes that the Q makes a Clip after a Conv or MatMul redundant,
/// and drops it.
void spellOutClip(Draft& draft, NodeId id, const Bounds& bounds) {
    Model& model = draft.model;
    const Value output = model[model[id].output()];
    const auto limit = [&](float value) {
        return draft.addWeight(output.name + "_limit", makeWeight(Tensor::scalar(value)));
    };
    const TensorId raised = draft.editor().addValue(output.graph, output.name + "_raised", output.type);
    draft.editor().addNode("Max", {model[id].input(0), limit(std::max<float>(bounds.low, -kFloat16Max))}, raised, id);
    const TensorId high = limit(std::min<float>(bounds.high, kFloat16Max));
    model[id].op = "Min";
    model[id].inputs = {raised, high};
    model[id].attributes.clear();
}

}  // namespace

void computeRestInHalf(Draft& draft) {
    if (!hasStaticIntegers(draft.plan.recipe.base)) return;
    const Model& model = draft.model;
    const Hazards hazards(model, draft.records);
    const auto canBeHalf = [&](NodeId id) {
        const Node& node = model[id];
        const NodeId producer = model[node.input(0)].producer;
        // Converting a tensor to FP16 only to reshape it gains nothing.
        if (picksElements(node) && (!producer.valid() || draft.precisionOf(producer) != Precision::Fp16)) return false;
        return std::ranges::none_of(node.inputs, [&](TensorId input) { return isDequantized(model, input); }) &&
               slotsComputingIn(model, node, model.opset(), DType::Float16) &&
               draft.target().obstacle(model, node, Precision::Fp16).empty() &&
               hazards.inHalf(node, DType::Float16).empty();
    };
    for (const NodeId id : liveNodes(model)) {
        if (!draft.groups.head.has(id) || draft.groups.head[id] != id) continue;
        const Decision decision = draft.plan.decisions[id];
        if (decision.computes && decision.precision == Precision::Fp32 &&
            std::ranges::all_of(draft.groups.of(id), canBeHalf))
            draft.overrule(id, Precision::Fp16,
                           decision.note.empty() ? "the NPU has no FP32 arithmetic" : decision.note);
    }
}

void scaleBeforeSumming(Draft& draft) {
    Model& model = draft.model;
    const Uses uses(model);
    const Hazards hazards(model, draft.records);
    for (const NodeId id : liveNodes(model)) {
        const TensorId sum = model[id].output();
        const Statistics* seen = model[id].is("ReduceSum") ? hazards.seen(sum) : nullptr;
        const NodeId reader =
            seen != nullptr && seen->magnitude() > kFloat16Max / 2 ? uses.soleReader(model, sum) : NodeId();
        const std::optional<size_t> slot = reader.valid() ? shrinkingFactor(model, model[reader]) : std::nullopt;
        if (!slot || model[model[reader].input(*slot)].type.rank() > std::max(model[sum].type.rank(), 0) ||
            draft.precisionOf(id) != Precision::Fp32 || draft.precisionOf(reader) != Precision::Fp32)
            continue;
        const TensorId terms = model[id].input(0);
        const TensorId mean = model[reader].output();
        const TensorId scaled =
            draft.editor().addValue(model[id].graph, model[terms].name + "_scaled", model[terms].type);
        std::tie(model[reader].inputs[1 - *slot], model[reader].outputs[0], model[scaled].producer) =
            std::tie(terms, scaled, reader);
        std::tie(model[id].inputs[0], model[id].outputs[0], model[mean].producer) = std::tie(scaled, mean, id);
        if (draft.plan.carriers.has(sum)) draft.plan.carriers[sum] = {};
    }
}

void flattenGatherNd(Draft& draft) {
    Model& model = draft.model;
    const IdVector<TensorId, bool> isShape = shapeTensors(model);
    for (const NodeId id : liveNodes(model)) {
        const Node node = model[id];
        if (!node.is("GatherND") || node.integer("batch_dims", 0) != 0 || !isShape[node.input(1)]) continue;
        const int rank = model[node.input(0)].type.rank();
        const Shape indices = model[node.input(1)].type.sizes();
        if (indices.empty() || indices.back() != rank) continue;
        const std::string name = model[node.output()].name;
        const auto add = [&](const std::string& op, std::vector<TensorId> inputs,
                             std::vector<Attribute> attributes = {}) {
            const DType type = op == "Reshape" ? model.typeOf(inputs[0]) : DType::Int64;
            const TensorId output = draft.editor().addValue(node.graph, formatted("{}_{}", name, op), {type});
            draft.editor().addNode(op, std::move(inputs), output, id, std::move(attributes));
            return output;
        };
        const auto constant = [&](const Tensor& value) { return draft.addWeight(name + "_index", makeWeight(value)); };
        const TensorId sizes = add("Shape", {node.input(0)});
        const TensorId positive = add("Mod", {node.input(1), sizes});
        TensorId position;
        for (int64_t axis = 0; axis < rank; ++axis) {
            const TensorId which = constant(Tensor::scalar(axis));
            const TensorId own = add("Gather", {positive, which}, {{"axis", int64_t{-1}}});
            position = axis == 0 ? own : add("Add", {add("Mul", {position, add("Gather", {sizes, which})}), own});
        }
        const TensorId flat = add("Reshape", {node.input(0), constant(Tensor::of(Shape{-1}))});
        model[id].op = "Gather";
        model[id].inputs = {flat, position};
        model[id].attributes.clear();
    }
}

void castBytesThroughIntegers(Draft& draft) {
    Model& model = draft.model;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    for (const NodeId id : liveNodes(model)) {
        const TensorId bytes = model[id].input(0);
        if (!model[id].is("Cast") || model.typeOf(bytes) != DType::UInt8 ||
            !isFloat(model.typeOf(model[id].output())) || constant[bytes])
            continue;
        const TensorId integers = draft.editor().addValue(model[id].graph, model[bytes].name + "_int32",
                                                          {DType::Int32, model[bytes].type.dims});
        draft.editor().addNode("Cast", {bytes}, integers, id, {{"to", static_cast<int64_t>(DType::Int32)}});
        model[id].inputs[0] = integers;
    }
}

void separateActivations(Draft& draft) {
    Model& model = draft.model;
    const Uses uses(model);
    for (const NodeId id : liveNodes(model)) {
        const std::optional<Bounds> bounds = clipBounds(model, model[id]);
        if (!bounds || !draft.groups.head.has(id) || draft.groups.head[id] == id ||
            !hasStaticIntegers(draft.precisionOf(id)))
            continue;
        const NodeId next = uses.soleReader(model, model[id].output());
        if (!next.valid() || !model[next].is("QuantizeLinear")) continue;
        const std::vector<TensorId> parts = model[next].inputs;
        const Quantizer quantizer{model.typeOf(parts[2]), model[parts[1]].weight->value().item<float>(),
                                  model[parts[2]].weight->value().item<int32_t>()};
        // The provider turns a MatMul into a Gemm between Reshapes, which separate it from its activation.
        if (clipsAlike(quantizer, *bounds) && !model[draft.groups.head[id]].is("MatMul")) continue;
        const Value input = model[model[id].input(0)];
        const TensorId levels =
            draft.editor().addValue(input.graph, input.name + "_quantized", {quantizer.type, input.type.dims});
        const TensorId rounded = draft.editor().addValue(input.graph, input.name + "_dequantized", input.type);
        draft.editor().addNode("QuantizeLinear", {model[id].input(0), parts[1], parts[2]}, levels, id);
        draft.editor().addNode("DequantizeLinear", {levels, parts[1], parts[2]}, rounded, id);
        // The new Q clips as the activation does, so the value before the activation cannot be compared with the
        // source's.
        if (const TensorId before = std::exchange(model[id].inputs[0], rounded); draft.plan.carriers.has(before)) {
            draft.plan.carriers[before] = {};
            draft.plan.foldedInto[before] = model[uses.readers[model[next].output()].front()].output();
        }
        if (model[id].is("Clip") && !clipsAlike(quantizer, *bounds)) spellOutClip(draft, id, *bounds);
    }
}

}  // namespace ql
