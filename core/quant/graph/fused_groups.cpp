#include "core/quant/graph/fused_groups.h"

#include "core/model/inlining.h"
#include "core/model/operators.h"

namespace ql {
namespace {

/// Whether the node scales or shifts each channel of `input` by constants.
bool isPerChannel(const Model& model, const Node& layer, const Node& node, TensorId input,
                  const IdVector<TensorId, bool>& constant) {
    const auto isInputOrConstant = [&](TensorId id) { return id.valid() && (id == input || constant[id]); };
    if (!std::ranges::all_of(node.inputs, isInputOrConstant)) return false;
    if (node.is("BatchNormalization"))
        return !layer.is("MatMul") && node.inputs.size() == 5 && node.input(0) == input && isInference(node);
    const bool isAffine = node.is("Add") || (node.is("Mul") && !layer.is("MatMul"));
    if (!isAffine || node.inputs.size() != 2 || node.find("axis") != nullptr) return false;
    const ValueType& other = model[node.input(node.input(0) == input ? 1 : 0)].type;
    const ValueType& weight = model[layer.input(1)].type;
    if (!other.dims || weight.rank() < 2 ||
        other.rank() > (layer.is("MatMul") ? std::max(model[input].type.rank(), 1) : weight.rank()))
        return false;
    Shape sizes = other.sizes();
    const int fromEnd = layer.isAny({"MatMul", "Gemm"}) ? 1 : weight.rank() - 1;
    const int64_t channels = outputChannels(layer, weight.sizes());
    if (other.rank() >= fromEnd && channels > 0 && sizes[other.rank() - fromEnd] == channels)
        sizes[other.rank() - fromEnd] = 1;
    return std::ranges::count(sizes, 1) == other.rank();
}

/// Whether the layer has no bias, or a constant one that is the same for every row. A Gemm's C may be a whole matrix.
bool hasFoldableBias(const Model& model, const Node& layer, const IdVector<TensorId, bool>& constant) {
    const TensorId bias = layer.input(2);
    if (!bias.valid()) return true;
    const ValueType& type = model[bias].type;
    return constant[bias] && type.dims && (type.rank() < 2 || type.sizes()[0] == 1);
}

/// For an Add of two activations, returns the index of the input that a Conv's group produces for this Add alone. If
/// both inputs qualify, the one at the end of the longer branch wins.
std::optional<size_t> mainBranchOf(const Model& model, const Uses& uses, const FusedGroups& groups, const Node& add,
                                   const IdVector<TensorId, bool>& constant) {
    std::array<int, 2> lengths{};
    for (const size_t slot : {0, 1}) {
        TensorId id = add.input(slot);
        if (constant[id]) return std::nullopt;
        if (!model[id].producer.valid() || !model[groups.head[model[id].producer]].is("Conv")) continue;
        for (; uses.soleReader(model, id).valid() && model[id].producer.valid();
             id = model[model[id].producer].input(0))
            ++lengths[slot];
    }
    return lengths == std::array{0, 0} ? std::nullopt : std::optional<size_t>(lengths[1] > lengths[0] ? 1 : 0);
}

}  // namespace

FusedGroups::FusedGroups(const Model& model) : head(model.nodes.size()), members(model.nodes.size()) {
    const Uses uses(model);
    const IdVector<TensorId, bool> constant = constantTensors(model);
    for (const NodeId id : model.nodes.ids()) head[id] = id;
    for (const NodeId id : liveNodes(model)) {
        const Node& layer = model[id];
        const bool isResidual = layer.is("Add") && head[id] == id;
        if (!(isConvOrMatMul(layer) || isResidual) || !layer.input(1).valid() || !layer.output().valid() ||
            constant[layer.output()])
            continue;
        members[id] = {id};
        if (const auto slot = isResidual ? mainBranchOf(model, uses, *this, layer, constant) : std::nullopt)
            mainBranches[id] = *slot;
        bool folds = !isResidual && constant[layer.input(1)] && hasFoldableBias(model, layer, constant);
        for (TensorId output = layer.output(); uses.soleReader(model, output).valid();) {
            const NodeId next = uses.soleReader(model, output);
            const bool ends = model[next].input(0) == output && clipBounds(model, model[next]).has_value();
            if (!ends && !(folds && isPerChannel(model, layer, model[next], output, constant))) break;
            members[id].push_back(next);
            head[next] = id;
            if (ends) break;
            folds = !layer.is("MatMul");
            output = model[next].output();
        }
    }
    for (const NodeId id : model.nodes.ids())
        if (head[id] == id && members[id].empty()) members[id] = {id};
}

FusedGroups fusedGroupsOf(const Model& source) {
    if (std::ranges::none_of(source.nodes, [](const Node& node) { return node.body.valid(); }))
        return FusedGroups(source);
    Model flat = source;
    inlineFunctions(flat);
    return FusedGroups(flat);
}

bool foldsInto(const Node& layer, const Node& member) {
    return !layer.is("MatMul") && hasTrait(member, OpTrait::Affine);
}

bool isEmbedding(const Model& model, const Node& node) {
    constexpr int64_t kNarrowest = 8;  // each row needs a float32 scale, so tiny tables gain nothing
    if (!node.is("Gather") || node.integer("axis", 0) != 0 || model.typeOf(node.input(0)) != DType::Float32)
        return false;
    TensorId stored = node.input(0);
    while (stored.valid() && !model[stored].weight && model[stored].producer.valid() &&
           model[model[stored].producer].isAny({"Transpose", "Identity", "Cast"}))
        stored = model[model[stored].producer].input(0);
    const Weight* table = model.weightOf(stored);
    const Shape sizes = model[node.input(0)].type.sizes();
    return table != nullptr && isFloat(table->type()) && sizes.size() == 2 && std::ranges::min(sizes) >= kNarrowest;
}

std::vector<size_t> quantizedInputs(const Model& model, const Node& head) {
    const size_t count = isConvOrMatMul(head) ? 2 : hasTrait(head, OpTrait::JoinsOperands) ? head.inputs.size() : 1;
    std::vector<size_t> slots;
    for (size_t slot = 0; slot < count; ++slot)
        if (model.typeOf(head.input(slot)) == DType::Float32) slots.push_back(slot);
    return slots;
}

}  // namespace ql
