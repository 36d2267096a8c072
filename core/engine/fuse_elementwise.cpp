#include <set>

#include "core/engine/formula.h"
#include "core/engine/fusion.h"

namespace ql {
namespace {

constexpr size_t kMostNodes = 24;  // their registers stay in L1

/// These read all inputs but the first as whole tensors.
bool hasParameters(const Node& node) {
    return node.isAny({"QuantizeLinear", "DequantizeLinear", "BatchNormalization"});
}

bool computesInFloat32(const Model& model, const Node& node) {
    const Operator* op = nativeOperator(model, node);
    if (op == nullptr || op->formula == nullptr || node.integer("block_size", 0) != 0) return false;
    const auto suits = [&](TensorId id, bool integersToo) {
        const DType type = model.typeOf(id);
        return type == DType::Float32 || isHalf(type) || type == DType::Bool || (integersToo && isByte(type));
    };
    const auto inputs = std::span(node.inputs).first(hasParameters(node) ? 1 : node.inputs.size());
    return suits(node.output(), node.is("QuantizeLinear")) && std::ranges::all_of(inputs, [&](TensorId id) {
               return !id.valid() || suits(id, node.isAny({"DequantizeLinear", "Cast"}));
           });
}

/// A program computes each of its nodes for every element of its result, which wastes work on a broadcast tensor.
bool isBroadcast(const ValueType& part, const ValueType& whole) {
    if (!part.dims || !whole.dims) return false;
    return part.rank() < whole.rank() || std::ranges::count(part.sizes(), 1) > std::ranges::count(whole.sizes(), 1);
}

bool isOnlyReadBy(const FusionSite& site, TensorId tensor, const std::vector<NodeId>& members) {
    const std::vector<NodeId>& readers = site.uses.readers[tensor];
    return !site.wanted[tensor] && !site.uses.isOutput[tensor] && readers.size() <= kMostNodes &&
           std::ranges::all_of(readers, [&](NodeId reader) { return std::ranges::count(members, reader) > 0; });
}

/// Whether the node would rather end a product's step.
bool followsProduct(const FusionSite& site, NodeId id) {
    return fuseIntegerProduct(site, id) || fuseFloatProduct(site, id) || fuseIntegerMovement(site, id);
}

std::vector<NodeId> findMembers(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    std::vector<NodeId> members{last};
    std::set<TensorId> parameters;
    std::set<NodeId> shared;
    for (size_t next = 0; next < members.size() && members.size() < kMostNodes; ++next) {
        const Node& node = model[members[next]];
        if (hasParameters(node)) parameters.insert(node.inputs.begin() + 1, node.inputs.end());
        if (shared.contains(members[next])) continue;
        for (const TensorId input : node.inputs) {
            const NodeId maker = site.maker(input);
            if (!maker.valid() || parameters.contains(input) || std::ranges::count(members, maker) > 0 ||
                !computesInFloat32(model, model[maker]) ||
                isBroadcast(model[input].type, model[model[last].output()].type))
                continue;
            // Reading the bytes again costs less than reading floats, so every reader dequantizes for itself.
            const bool isPrivate = model[maker].graph == node.graph && isOnlyReadBy(site, input, members);
            if (isPrivate ? !followsProduct(site, maker) : site.dequantizer(input).valid()) members.push_back(maker);
            if (!isPrivate) shared.insert(maker);
        }
    }
    const bool makesParameter =
        std::ranges::any_of(members, [&](NodeId id) { return parameters.contains(model[id].output()); });
    return makesParameter ? std::vector{last} : members;
}

struct Member {
    const Node* node;
    const Operator* op;
    std::vector<int> slots;  // for each input, its place among the step's inputs and then the members' results; or -1
};

}  // namespace

std::optional<Step> fuseElementwise(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    if (!computesInFloat32(model, model[last])) return std::nullopt;
    std::vector<NodeId> pending = findMembers(site, last);
    if (pending.size() < 2) return std::nullopt;

    Step step{.subject = last, .outputs = {model[last].output()}, .mayRunApart = true};
    const auto isPending = [&](TensorId id) {
        return id.valid() && std::ranges::count(pending, model[id].producer) > 0;
    };
    for (const NodeId id : pending)
        for (const TensorId input : model[id].inputs)
            if (input.valid() && !isPending(input) && std::ranges::count(step.inputs, input) == 0)
                step.inputs.push_back(input);
    std::vector<TensorId> known = step.inputs;
    std::vector<Member> members;
    while (!pending.empty()) {
        const auto ready =
            std::ranges::find_if(pending, [&](NodeId id) { return std::ranges::none_of(model[id].inputs, isPending); });
        const Node& node = model[*ready];
        Member& member = members.emplace_back(&node, findOperator(node.op));
        for (const TensorId input : node.inputs)
            member.slots.push_back(input.valid() ? static_cast<int>(std::ranges::find(known, input) - known.begin())
                                                 : -1);
        known.push_back(node.output());
        step.nodes.push_back(*ready);
        pending.erase(ready);
    }
    step.fused = [&model, members = std::move(members), inputs = step.inputs](Call& call) {
        std::vector<Term> terms;
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (call[i].type() != model.typeOf(inputs[i])) return false;
            terms.push_back(Term::of(call[i]));
        }
        Program program;
        program.offer(call.optional(call.spare));
        for (const Member& member : members) {
            std::vector<Term> operands;
            operands.reserve(member.slots.size());
            for (const int slot : member.slots) operands.push_back(slot >= 0 ? terms[slot] : Term());
            terms.push_back(Formula(*member.node, program, std::move(operands)).write(*member.op));
        }
        call.give(evaluate({program, terms.back().instruction}, DType::Float32, terms.back().type));
        call.state.kernel = "fused element-wise";
        return true;
    };
    return step;
}

}  // namespace ql
