#include "core/quant/emit/ort_fusions.h"

#include "core/model/operators.h"

namespace ql {
namespace {

/// The optimiser moves Q and DQ across these, or removes them.
bool isTransparent(const Node& node) { return picksElements(node) || node.isAny({"Relu", "Clip", "Dropout"}); }

bool isAdded(const Node& node, std::string_view op) { return node.is(op) && node.origin.valid(); }

bool followsAddedDequantizer(const Model& model, TensorId id) {
    NodeId maker = model[id].producer;
    while (maker.valid() && isTransparent(model[maker])) maker = model[model[maker].input(0)].producer;
    return maker.valid() && isAdded(model[maker], "DequantizeLinear");
}

bool leadsToAddedQuantizer(const Model& model, const Uses& uses, TensorId id) {
    for (std::vector<TensorId> pending{id}; !pending.empty();) {
        const TensorId next = pending.back();
        pending.pop_back();
        for (const NodeId reader : next.valid() ? uses.readers[next] : std::vector<NodeId>()) {
            if (isAdded(model[reader], "QuantizeLinear")) return true;
            if (isTransparent(model[reader]) && model[reader].input(0) == next)
                pending.insert(pending.end(), model[reader].outputs.begin(), model[reader].outputs.end());
        }
    }
    return false;
}

/// Whether the integer kernel that would take the node's place, between a DQ and a Q, computes something else.
bool hasFaultyIntegerKernel(const Node& node) {
    if (node.is("Softmax")) return true;                 // its table overflows where the probabilities are small
    if (node.is("Resize")) return !picksElements(node);  // it interpolates the levels, and truncates
    if (!node.is("AveragePool")) return false;
    return node.find("dilations") != nullptr || (node.flag("ceil_mode") && node.flag("count_include_pad"));
}

TensorId beforeCasts(const Model& model, TensorId id) {
    while (id.valid() && model[id].producer.valid() && model[model[id].producer].is("Cast"))
        id = model[model[id].producer].input(0);
    return id;
}

/// The node that makes the tensor, past any Casts, if it has this operator.
const Node* makerOf(const Model& model, TensorId id, std::string_view op) {
    id = beforeCasts(model, id);
    return id.valid() && model[id].producer.valid() && model[model[id].producer].is(op) ? &model[model[id].producer]
                                                                                        : nullptr;
}

/// Whether the input ends a spelled-out LayerNorm that starts in another type than the node's. From opset 17, the
/// optimiser drops the Casts between and makes a LayerNormalization of both types.
bool endsNormOfOtherType(const Model& model, const Node& node, size_t slot) {
    constexpr int kFirstAffected = 17;
    const Node* quotient =
        model.opset() >= kFirstAffected && node.is("Mul") ? makerOf(model, node.input(slot), "Div") : nullptr;
    const Node* centred = quotient != nullptr && makerOf(model, quotient->input(1), "Sqrt") != nullptr
                              ? makerOf(model, quotient->input(0), "Sub")
                              : nullptr;
    return centred != nullptr && model.typeOf(beforeCasts(model, centred->input(0))) != model.typeOf(node.input(slot));
}

/// The optimiser would copy the DQ's rounding to after this node, and then fail to connect the subgraph to it.
bool movesIntoSubgraph(const Model& model, const Uses& uses, const Node& node) {
    const auto isInside = [&](NodeId reader) { return model[reader].graph != node.graph; };
    return picksElements(node) && node.output().valid() && std::ranges::any_of(uses.readers[node.output()], isInside) &&
           followsAddedDequantizer(model, node.input(0));
}

bool hasSymmetricActivations(const Recipe& recipe) {
    return recipe.isSymmetric() || std::ranges::any_of(recipe.rules, [&](const Rule& rule) {
               return quantizesActivations(rule.format.precision) &&
                      recipe.resolve(rule.format).symmetry == Symmetry::Symmetric;
           });
}

/// The optimiser copies a Q and DQ across a move that has them on only one side. From opset 21 it names the copy's
/// type, and then turns int8 into uint8 without changing that name, so that the model does not load.
bool spreadsSignedPair(const Draft& draft, const Uses& uses, const Node& node) {
    constexpr int kFirstAffected = 21;
    const Model& model = draft.model;
    return model.opset() >= kFirstAffected && hasSymmetricActivations(draft.plan.recipe) && picksElements(node) &&
           isDequantized(model, node.input(0)) && followsAddedDequantizer(model, node.input(0)) &&
           !leadsToAddedQuantizer(model, uses, node.output());
}

/// The optimiser would hand FP8 to an integer kernel, which does not load; and blocks to one that rounds its input.
bool isFusedWrongly(const Model& model, TensorId id) {
    if (!isDequantized(model, id) || !isAdded(model[model[id].producer], "DequantizeLinear")) return false;
    const Node& maker = model[model[id].producer];
    return model.typeOf(maker.input(0)) == DType::Float8E4M3 || maker.find("block_size") != nullptr;
}

/// The optimiser turns a product of floats or 16-bit integers with a dequantized matrix into a MatMulNBits, which
/// rounds its input to 8 bits. It leaves the pair alone if the DQ counts its axis from the end, and has no scalar
/// scale. A Sum between them would also hide the pattern from the providers that do have such kernels.
void keepFromBlockKernel(Draft& draft, NodeId product) {
    Model& model = draft.model;
    const TensorId x = model[product].input(0);
    const TensorId w = model[product].input(1);
    if (!model[product].isAny({"MatMul", "Gemm"}) || model[product].flag("transB") || !isDequantized(model, w) ||
        (isDequantized(model, x) && isByte(model.typeOf(model[model[x].producer].input(0)))))
        return;
    const NodeId maker = model[w].producer;
    const Weight* levels = model.weightOf(model[maker].input(0));
    if (!isAdded(model[maker], "DequantizeLinear") || isFusedWrongly(model, w) || levels == nullptr ||
        levels->shape().size() != 2 || model[maker].integer("axis", 1) != 1)
        return;
    constexpr int kFirstWithAxis = 13;
    if (model[maker].opset >= kFirstWithAxis) model[maker].set("axis", int64_t{-1});
    for (const size_t slot : {1, 2}) {
        const TensorId scalar = model[maker].input(slot);
        if (model.weightOf(scalar) == nullptr || !model.weightOf(scalar)->shape().empty()) continue;
        const TensorId listed = draft.editor().addInitializer(model[scalar].graph, model[scalar].name + "_1d",
                                                              model.weightOf(scalar)->value().reshaped({1}));
        model[maker].inputs[slot] = listed;
    }
}

void addBarrier(Draft& draft, NodeId id, size_t slot, std::string_view suffix) {
    Model& model = draft.model;
    const TensorId input = model[id].input(slot);
    const TensorId hidden =
        draft.editor().addValue(model[id].graph, formatted("{}{}", model[input].name, suffix), model[input].type);
    draft.editor().addNode("Sum", {input}, hidden, id);
    model[id].inputs[slot] = hidden;
}

}  // namespace

void keepBiasesFromGemm(Draft& draft) {
    Model& model = draft.model;
    for (const NodeId id : liveNodes(model)) {
        if (!model[id].is("Add") || !hasIntegerWeights(draft.precisionOf(id)) || isWeightOnly(draft.precisionOf(id)))
            continue;
        const NodeId head = draft.groups.head[draft.groups.head.has(id) ? id : model[id].origin];
        if (!model[head].is("MatMul") || std::ranges::count(model[id].inputs, model[head].output()) == 0) continue;
        const ValueType& type = model[model[head].input(0)].type;
        if (type.rank() <= 2 || std::ranges::count(type.sizes(), -1) == 0) model[id].op = "Sum";
    }
}

void blockOrtRequantization(Draft& draft) {
    const Model& model = draft.model;
    for (const NodeId id : liveNodes(model)) {
        if (!isConvOrMatMul(model[id]) ||
            (draft.precisionOf(id) != Precision::Fp32 && !isWeightOnly(draft.precisionOf(id))))
            continue;
        NodeId maker = model[model[id].input(0)].producer;
        while (maker.valid() && picksElements(model[maker])) maker = model[model[maker].input(0)].producer;
        if (maker.valid() && isAdded(model[maker], "DequantizeLinear")) addBarrier(draft, id, 0, "_kept_float");
    }
}

void avoidFaultyFusions(Draft& draft) {
    Model& model = draft.model;
    const Uses uses(model);
    std::vector<std::pair<NodeId, size_t>> barriers;
    for (const NodeId id : liveNodes(model)) {
        Node& node = model[id];
        for (const size_t slot : {0, 1})
            if (endsNormOfOtherType(model, node, slot) || isFusedWrongly(model, node.input(slot)))
                barriers.emplace_back(id, slot);
        // An FP8 Q would be copied to before the nodes that move its input, as if they could move FP8.
        if (movesIntoSubgraph(model, uses, node) || spreadsSignedPair(draft, uses, node) ||
            (isAdded(node, "QuantizeLinear") && model.typeOf(node.output()) == DType::Float8E4M3))
            barriers.emplace_back(id, 0);
        if (!hasFaultyIntegerKernel(node) || !followsAddedDequantizer(model, node.input(0)) ||
            !leadsToAddedQuantizer(model, uses, node.output()))
            continue;
        // QLinearAveragePool does not know the attribute, even at its default.
        if (const Shape dilations = node.integers("dilations");
            std::ranges::count(dilations, 1) == std::ssize(dilations))
            node.erase("dilations");
        if (hasFaultyIntegerKernel(node)) barriers.emplace_back(id, 0);
    }
    for (const auto& [id, slot] : barriers) addBarrier(draft, id, slot, "_unfused");
    for (const NodeId id : liveNodes(model)) keepFromBlockKernel(draft, id);
}

}  // namespace ql
