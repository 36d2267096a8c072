#include <set>

#include "core/engine/formula.h"
#include "core/engine/fusion.h"

namespace ql {
namespace {

constexpr size_t kMostNodes = 24;  // keeps a fused program's registers in the L1 cache

/// Whether the operator needs its inputs after the first as whole tensors, which the program therefore cannot compute.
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

/// Whether `part` is broadcast to reach the shape of `whole`. A program evaluates every node once for each element of
/// its result, so fusing the producer of a broadcast tensor would repeat work.
bool isBroadcast(const ValueType& part, const ValueType& whole) {
    if (!part.dims || !whole.dims) return false;
    return part.rank() < whole.rank() || std::ranges::count(part.sizes(), 1) > std::ranges::count(whole.sizes(), 1);
}

bool isOnlyReadBy(const FusionSite& site, TensorId tensor, const std::vector<NodeId>& members) {
    const std::vector<NodeId>& readers = site.uses.readers[tensor];
    return !site.wanted[tensor] && !site.uses.isOutput[tensor] && readers.size() <= kMostNodes &&
           std::ranges::all_of(readers, [&](NodeId reader) { return std::ranges::count(members, reader) > 0; });
}

/// Whether the node ends a Conv, MatMul or integer-movement fusion, which takes priority over element-wise fusion.
bool endsOtherFusion(const FusionSite& site, NodeId id) {
    return fuseIntegerProduct(site, id) || fuseFloatProduct(site, id) || fuseIntegerMovement(site, id);
}

/// Collects the element-wise nodes to fuse with `last`, by walking back through their producers.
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
            const NodeId producer = site.nativeProducer(input);
            if (!producer.valid() || parameters.contains(input) || std::ranges::count(members, producer) > 0 ||
                !computesInFloat32(model, model[producer]) ||
                isBroadcast(model[input].type, model[model[last].output()].type))
                continue;
            // A DQ with other readers is fused anyway, and so computed by each reader: bytes are cheaper to read than
            // floats.
            const bool isPrivate = model[producer].graph == node.graph && isOnlyReadBy(site, input, members);
            if (isPrivate ? !endsOtherFusion(site, producer) : site.dequantizer(input).valid())
                members.push_back(producer);
            if (!isPrivate) shared.insert(producer);
        }
    }
    const bool makesParameter =
        std::ranges::any_of(members, [&](NodeId id) { return parameters.contains(model[id].output()); });
    return makesParameter ? std::vector{last} : members;
}

struct Member {
    const Node* node;
    const Operator* op;
    /// For each input of the node, an index into the step's inputs followed by the members' results; -1 if omitted.
    std::vector<int> slots;
};

}  // namespace

std::optional<Step> fuseElementwise(const FusionSite& site, NodeId last) {
    const Model& model = site.model;
    if (!computesInFloat32(model, model[last])) return std::nullopt;
    std::vector<NodeId> pending = findMembers(site, last);
    if (pending.size() < 2) return std::nullopt;

    Step step{.subject = last, .outputs = {model[last].output()}, .mayRunUnfused = true};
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
