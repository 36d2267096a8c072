#include "core/quant/emit/ort_fusions.h"

#include "core/model/operators.h"

namespace ql {
namespace {

/// Whether ONNX Runtime's optimiser moves Q and DQ across the node, or removes the node.
bool isTransparent(const Node& node) { return picksElements(node) || node.isAny({"Relu", "Clip", "Dropout"}); }

bool isAdded(const Node& node, std::string_view op) { return node.is(op) && node.origin.valid(); }

bool followsAddedDequantizer(const Model& model, TensorId id) {
    NodeId producer = model[id].producer;
    while (producer.valid() && isTransparent(model[producer])) producer = model[model[producer].input(0)].producer;
    return producer.valid() && isAdded(model[producer], "DequantizeLinear");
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
    if (node.is("Softmax")) return true;                 // its lookup table overflows where the probabilities are small
    if (node.is("Resize")) return !picksElements(node);  // it interpolates the levels, and truncates
    if (!node.is("AveragePool")) return false;
    return node.find("dilations") != nullptr || (node.flag("ceil_mode") && node.flag("count_include_pad"));
}

TensorId beforeCasts(const Model& model, TensorId id) {
    while (id.valid() && model[id].producer.valid() && model[model[id].producer].is("Cast"))
        id = model[model[id].producer].input(0);
    return id;
}

/// Returns the tensor's producer, looking through any Casts, if it has the operator `op`. Otherwise returns null.
const Node* producerOf(const Model& model, TensorId id, std::string_view op) {
    id = beforeCasts(model, id);
    return id.valid() && model[id].producer.valid() && model[model[id].producer].is(op) ? &model[model[id].producer]
                                                                                        : nullptr;
}

/// Whether input `slot` of the node is the end of a decomposed LayerNorm that starts in another type. From opset 17,
/// the optimiser drops the Casts in between, and fuses a LayerNormalization with mixed types.
bool endsNormOfOtherType(const Model& model, const Node& node, size_t slot) {
    constexpr int kFirstAffected = 17;
    const Node* quotient =
        model.opset() >= kFirstAffected && node.is("Mul") ? producerOf(model, node.input(slot), "Div") : nullptr;
    const Node* centred = quotient != nullptr && producerOf(model, quotient->input(1), "Sqrt") != nullptr
                              ? producerOf(model, quotient->input(0), "Sub")
                              : nullptr;
    return centred != nullptr && model.typeOf(beforeCasts(model, centred->input(0))) != model.typeOf(node.input(slot));
}

/// Whether the node moves the data of an added DQ, and a subgraph reads its output. The optimiser would copy the Q and
/// DQ to after the node, and then fail to connect the subgraph to the copy.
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

/// Whether the optimiser would copy an int8 Q and DQ across this data-movement node, which has them only before it.
/// From opset 21 it declares the copy's type, and then turns int8 into uint8 without updating that declaration, so that
/// the model does not load.
bool spreadsSignedPair(const Draft& draft, const Uses& uses, const Node& node) {
    constexpr int kFirstAffected = 21;
    const Model& model = draft.model;
    return model.opset() >= kFirstAffected && hasSymmetricActivations(draft.plan.recipe) && picksElements(node) &&
           isDequantized(model, node.input(0)) && followsAddedDequantizer(model, node.input(0)) &&
           !leadsToAddedQuantizer(model, uses, node.output());
}

/// Whether the tensor comes from an added DQ of FP8 or of blockwise weights. The optimiser would hand FP8 to an integer
/// kernel, which does not load, and blockwise weights to a kernel that quantizes its input.
bool isFusedWrongly(const Model& model, TensorId id) {
    if (!isDequantized(model, id) || !isAdded(model[model[id].producer], "DequantizeLinear")) return false;
    const Node& producer = model[model[id].producer];
    return model.typeOf(producer.input(0)) == DType::Float8E4M3 || producer.find("block_size") != nullptr;
}

/// Keeps the optimiser from turning a MatMul of floats or 16-bit integers and a dequantized matrix into a MatMulNBits,
/// which quantizes its input to 8 bits. The optimiser leaves the pair alone if the DQ has a negative axis and no scalar
/// scale. A Sum as a barrier would also hide the pattern from the providers that do have kernels for it.
void preventMatMulNBits(Draft& draft, NodeId layer) {
    Model& model = draft.model;
    const TensorId x = model[layer].input(0);
    const TensorId w = model[layer].input(1);
    if (!model[layer].isAny({"MatMul", "Gemm"}) || model[layer].flag("transB") || !isDequantized(model, w) ||
        (isDequantized(model, x) && isByte(model.typeOf(model[model[x].producer].input(0)))))
        return;
    const NodeId producer = model[w].producer;
    const Weight* levels = model.weightOf(model[producer].input(0));
    if (!isAdded(model[producer], "DequantizeLinear") || isFusedWrongly(model, w) || levels == nullptr ||
        levels->shape().size() != 2 || model[producer].integer("axis", 1) != 1)
        return;
    constexpr int kFirstWithAxis = 13;
    if (model[producer].opset >= kFirstWithAxis) model[producer].set("axis", int64_t{-1});
    for (const size_t slot : {1, 2}) {
        const TensorId scalar = model[producer].input(slot);
        if (model.weightOf(scalar) == nullptr || !model.weightOf(scalar)->shape().empty()) continue;
        const TensorId listed = draft.editor().addInitializer(model[scalar].graph, model[scalar].name + "_1d",
                                                              model.weightOf(scalar)->value().reshaped({1}));
        model[producer].inputs[slot] = listed;
    }
}

/// Marks the tensors that are computed from an input with an open size. ONNX Runtime can work out the shape of any
/// other, by folding constants, even where ONNX's own inference cannot.
IdVector<TensorId, bool> tensorsFromOpenInputs(const Model& model) {
    IdVector<TensorId, bool> isOpen(model.values.size());
    for (const TensorId id : model.inputs())
        isOpen[id] = !model[id].type.dims || std::ranges::count(model[id].type.sizes(), -1) > 0;
    for (const GraphId graph : liveGraphs(model))
        for (const TensorId id : model[graph].inputs) isOpen[id] = isOpen[id] || graph != kMainGraph;
    for (const NodeId id : liveNodes(model))
        if (std::ranges::any_of(readsOf(model, id), [&](TensorId input) { return isOpen[input]; }))
            for (const TensorId output : model[id].outputs)
                if (output.valid()) isOpen[output] = true;
    return isOpen;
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
    const IdVector<TensorId, bool> isOpen = tensorsFromOpenInputs(model);
    for (const NodeId id : liveNodes(model)) {
        if (!model[id].is("Add") || !hasIntegerWeights(draft.precisionOf(id)) || isWeightOnly(draft.precisionOf(id)))
            continue;
        const NodeId head = draft.groups.head[draft.groups.head.has(id) ? id : model[id].origin];
        if (!model[head].is("MatMul") || std::ranges::count(model[id].inputs, model[head].output()) == 0) continue;
        const ValueType& type = model[model[head].input(0)].type;
        if (type.rank() <= 2 || std::ranges::count(type.sizes(), -1) == 0 || !isOpen[model[head].input(0)])
            model[id].op = "Sum";
    }
}

void blockOrtRequantization(Draft& draft) {
    const Model& model = draft.model;
    for (const NodeId id : liveNodes(model)) {
        if (!isConvOrMatMul(model[id]) ||
            (draft.precisionOf(id) != Precision::Fp32 && !isWeightOnly(draft.precisionOf(id))))
            continue;
        NodeId producer = model[model[id].input(0)].producer;
        while (producer.valid() && picksElements(model[producer])) producer = model[model[producer].input(0)].producer;
        if (producer.valid() && isAdded(model[producer], "DequantizeLinear")) addBarrier(draft, id, 0, "_kept_float");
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
        // An FP8 Q needs a barrier too: the optimiser would copy it upstream of data-movement nodes that lack FP8.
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
    for (const NodeId id : liveNodes(model)) preventMatMulNBits(draft, id);
}

}  // namespace ql
