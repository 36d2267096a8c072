
#include "core/quant/decide/fold.h"
#include "core/model/operators.h"
#include "kernels/expression.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Constant folding: replaces by initializers the float constants that quantized nodes read through other nodes, such
/// as Cast, Transpose or Slice.
void materialize(Draft& draft) {
    Model& model = draft.model;
    const IdVector<TensorId, bool> constant = constantTensors(model);
    IdVector<TensorId, int64_t> sourceSize(model.values.size());  // the size of the largest weight behind each constant
    for (const TensorId id : model.values.ids()) sourceSize[id] = model[id].weight ? model[id].weight->size() : 0;
    std::vector<TensorId> wanted;
    std::vector<std::pair<NodeId, size_t>> readers;
    std::vector<std::pair<NodeId, size_t>> transposes;
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
            const TensorId input = node.inputs[slot];
            if (!input.valid() || !constant[input]) continue;
            for (const TensorId output : node.outputs)
                if (output.valid()) sourceSize[output] = std::max(sourceSize[output], sourceSize[input]);
            const Precision precision = draft.precisionOf(id);
            const bool needsWeights = precision != Precision::Fp32 || draft.isIntegerLstm(id) ||
                                      (draft.storageOf(id) != Precision::Fp32 && !isDequantized(model, input));
            if (!needsWeights || model[input].weight || !isFloat(model.typeOf(input))) continue;
            if (matrixBeforeTranspose(model, input).valid()) {
                transposes.emplace_back(id, slot);
                continue;
            }
            wanted.push_back(input);
            readers.emplace_back(id, slot);
        }
    }
    for (const auto& [reader, slot] : transposes) {
        const TensorId input = model[reader].inputs[slot];
        const TensorId weight = draft.addWeight(model[input].name + "_folded",
                                                draft.transposed(model[matrixBeforeTranspose(model, input)].weight));
        model[reader].inputs[slot] = weight;
    }
    if (wanted.empty()) return;
    const std::vector<Tensor> values = evaluateConstants(model, wanted, draft.engine);
    for (size_t i = 0; i < wanted.size(); ++i) {
        const auto [reader, slot] = readers[i];
        // Do not store a large constant that is expanded from a few values, such as a mask. It would bloat the file.
        constexpr int64_t kSmall = 4096;
        const bool isNeeded = !draft.groups.head.has(reader) || isConvOrMatMul(model[draft.groups.head[reader]]) ||
                              hasQuantizedWeights(draft.precisionOf(reader)) || draft.isIntegerLstm(reader);
        if (!isNeeded && values[i].size() > std::max(kSmall, 8 * sourceSize[wanted[i]])) continue;
        const TensorId weight = draft.addWeight(model[wanted[i]].name + "_folded", makeWeight(values[i]));
        model[reader].inputs[slot] = weight;
    }
}

/// The transform y × factor + shift of each output channel of a layer, in float64.
struct Affine {
    Tensor factor, shift;

    void scale(const Tensor& by) {
        factor = compute(Fn::Mul, factor, by);
        shift = compute(Fn::Mul, shift, by);
    }
};

Tensor channelVector(const Model& model, TensorId id, int64_t channels) {
    const Tensor values = model[id].weight->value().to(DType::Float64);
    return broadcastTo(values.reshaped({values.size()}), {channels});
}

void absorb(const Model& model, const Node& node, Affine& affine) {
    const auto input = [&](size_t slot) { return channelVector(model, node.input(slot), affine.factor.size()); };
    if (node.is("BatchNormalization")) {
        affine.shift = compute(Fn::Sub, affine.shift, input(3));
        affine.scale(batchNormFactor(node, input(1), input(4), DType::Float64));
        affine.shift = compute(Fn::Add, affine.shift, input(2));
        return;
    }
    const Tensor values = input(model[node.input(1)].weight ? 1 : 0);
    if (node.is("Mul")) return affine.scale(values);
    affine.shift = compute(Fn::Add, affine.shift, values);
}

Tensor scaleChannels(const Node& layer, const Tensor& weight, const Tensor& factor) {
    const int64_t channels = factor.size();
    const size_t axis = weightChannelAxis(layer, weight.rank());
    if (!layer.is("ConvTranspose"))
        return compute(Fn::Mul, weight, factor.reshaped(alongAxis(channels, axis, weight.rank())));
    const int64_t groups = layer.integer("group", 1);
    require(groups > 0, "a ConvTranspose cannot have {} groups", groups);
    const Tensor grouped =
        weight.reshaped({groups, weight.dim(0) / groups, weight.dim(1), sizeFrom(weight.shape(), 2)});
    return compute(Fn::Mul, grouped, factor.reshaped({groups, 1, channels / groups, 1})).reshaped(weight.shape());
}

void foldGroup(Draft& draft, NodeId id, IdVector<NodeId, bool>& removed) {
    Model& model = draft.model;
    const Node layer = model[id];
    const WeightPtr weight = model[layer.input(1)].weight;
    const Weight* bias = model.weightOf(layer.input(2));
    std::vector<NodeId> members = draft.groups.of(id);
    std::erase_if(members, [&](NodeId member) { return !foldsInto(layer, model[member]); });
    const bool isOddGemm =
        layer.real("alpha", 1) != 1 || layer.real("beta", 1) != 1 || (bias != nullptr && bias->shape().size() != 1);
    if (!weight || layer.is("MatMul") || (members.empty() && !isOddGemm)) return;

    const int64_t channels = outputChannels(layer, weight->shape());
    const bool isVector =
        bias != nullptr && (bias->size() == 1 || (bias->size() == channels && bias->shape().back() == channels));
    const auto filled = [&](double value) { return broadcastTo(Tensor::scalar(value), {channels}); };
    Affine affine{filled(layer.real("alpha", 1)), filled(0)};
    if (isVector)
        affine.shift = compute(Fn::Mul, channelVector(model, layer.input(2), channels), filled(layer.real("beta", 1)));
    for (const NodeId member : members) absorb(model, model[member], affine);

    const Tensor factor = affine.factor.to(DType::Float32);
    const WeightPtr scaled = draft.derive(
        weight->key()
            .with(formatted("scaled {}{} {}", layer.op, layer.flag("transB") ? 1 : 0, layer.integer("group", 1)))
            .with(factor),
        [&] { return scaleChannels(layer, weight->value(), factor); });
    const std::string name = model[layer.input(1)].name;
    const TensorId newWeight = draft.addWeight(name + "_folded", scaled);
    model[id].inputs[1] = newWeight;
    model[id].erase("alpha");
    if (isVector || !members.empty()) {
        const TensorId newBias = draft.addWeight(name + "_bias", makeWeight(affine.shift.to(DType::Float32)));
        model[id].inputs.resize(3);
        model[id].inputs[2] = newBias;
        model[id].erase("beta");
    }
    for (const NodeId member : members) {
        if (const TensorId old = model[id].output(); draft.plan.carriers.has(old)) {
            draft.plan.carriers[old] = {};
            draft.plan.foldedInto[old] = model[members.back()].output();
        }
        model[id].outputs[0] = model[member].output();
        model[model[id].output()].producer = id;
        removed[member] = true;
    }
}

}  // namespace

void foldConstants(Draft& draft) {
    materialize(draft);
    Model& model = draft.model;
    IdVector<NodeId, bool> removed(model.nodes.size());
    for (const NodeId id : liveNodes(model))
        if (isConvOrMatMul(model[id]) && draft.precisionOf(id) != draft.plan.decisions[id].source &&
            draft.precisionOf(id) != Precision::Fp32)
            foldGroup(draft, id, removed);
    for (Graph& graph : model.graphs) std::erase_if(graph.nodes, [&](NodeId id) { return removed[id]; });
}

}  // namespace ql
