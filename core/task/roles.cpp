#include "core/task/roles.h"

#include "core/model/operators.h"
#include "core/model/topology.h"

namespace ql {
namespace {

Role roleOf(const Value& input) {
    static const std::map<std::string_view, Role> kByName{
        {"input_ids", Role::Tokens},           {"attention_mask", Role::Mask},
        {"position_ids", Role::Positions},     {"token_type_ids", Role::TokenTypes},
        {"use_cache_branch", Role::UsesCache}, {"num_logits_to_keep", Role::LogitsToKeep},
        {"logits_to_keep", Role::LogitsToKeep}};
    if (input.name.starts_with("past") && input.type.rank() >= 3 && isFloat(input.type.element)) return Role::Past;
    if (input.name == "inputs_embeds" && input.type.rank() == 3) return Role::Embeddings;
    if (input.name == "cache_position" && input.type.rank() == 1) return Role::Positions;
    if (input.name == "position_ids" && input.type.rank() == 3 && input.type.sizes()[0] > 0) return Role::Positions;
    const auto found = kByName.find(input.name);
    const bool isScalar = found != kByName.end() && found->second >= Role::UsesCache;
    return found != kByName.end() && (isScalar || input.type.rank() == 2 || !input.type.dims) ? found->second
                                                                                              : Role::Other;
}

/// Returns the shape of the embedding table that the input indexes, or an empty shape if there is none.
Shape embeddingTableShape(const Model& model, TensorId input) {
    for (const NodeId id : liveNodes(model)) {
        const Node& node = model[id];
        if ((!node.is("Gather") && node.op != "GatherBlockQuantized") || !node.input(0).valid() ||
            !node.input(1).valid())
            continue;
        TensorId indices = node.input(1);
        for (NodeId producer; indices.valid() && (producer = model[indices].producer).valid() &&
                              (picksElements(model[producer]) || model[producer].is("Cast"));)
            indices = model[producer].input(0);
        if (indices == input && model[node.input(0)].type.rank() == 2) return model[node.input(0)].type.sizes();
    }
    return {};
}

/// Returns the name from its first digit on, which is what pairs a past input with its present output:
/// `past_key_values.3.key` and `present.3.key` both give `3.key`. Names with the same suffix are paired in order.
std::string_view cacheSuffix(std::string_view name) {
    return name.substr(std::min(name.find_first_of("0123456789"), name.size()));
}

/// Returns a cache's name without its prefix: `past_conv.3` and `present_conv.3` both give `conv.3`.
std::string_view cacheSlot(std::string_view name) {
    for (const std::string_view prefix : {"past_key_values", "present_key_values", "past", "present"})
        if (name.starts_with(prefix)) return name.substr(std::min(prefix.size() + 1, name.size()));
    return name;
}

/// Pairs each Past input with the output that has its slot, and each of the rest with one that has its suffix.
void pairCaches(const Model& model, Roles& roles) {
    const std::vector<TensorId> inputs = model.inputs();
    std::set<size_t> taken;
    for (const auto keyOf : {cacheSlot, cacheSuffix})
        for (size_t output = 0; output < roles.isCache.size(); ++output)
            for (size_t i = 0; i < inputs.size() && roles.isCache[output] && !taken.contains(output); ++i)
                if (roles.inputs[i] == Role::Past && !roles.presents.contains(i) &&
                    keyOf(model[inputs[i]].name) == keyOf(model[model.outputs()[output]].name))
                    taken.insert(roles.presents[i] = output);
}

}  // namespace

Roles::Roles(const Model& model) {
    const std::vector<TensorId> ids = model.inputs();
    const std::map<std::string, Role>& stated = Corrections::of(model).roles;
    const auto isStated = [&](TensorId id) { return stated.contains(model[id].name); };
    const auto isGivenAway = [&](Role role) {
        return role != Role::Past &&
               std::ranges::any_of(stated, [&](const auto& entry) { return entry.second == role; });
    };
    for (const TensorId id : ids) {
        const Role inferred = isGivenAway(roleOf(model[id])) ? Role::Other : roleOf(model[id]);
        inputs.push_back(isStated(id) ? stated.at(model[id].name) : inferred);
    }
    for (size_t i = 0; i < ids.size() && !sequence(); ++i)
        if (inputs[i] == Role::Other && !isStated(ids[i]) && isInteger(model.typeOf(ids[i])) &&
            model[ids[i]].type.rank() == 2 && !embeddingTableShape(model, ids[i]).empty())
            inputs[i] = Role::Tokens;
    const std::optional<size_t> tokens = find(Role::Tokens);
    const Shape table = tokens ? embeddingTableShape(model, ids[*tokens]) : Shape();
    vocabulary = table.empty() ? 0 : std::max<int64_t>(table[0], 0);
    for (const TensorId id : model.outputs()) {
        const Value& output = model[id];
        const bool isPerToken = output.type.rank() == 3 && isFloat(output.type.element);
        const bool spansVocabulary =
            isPerToken && vocabulary > 0 && output.type.sizes()[2] == vocabulary && table[1] < vocabulary;
        const bool seemsLogits = spansVocabulary || (isPerToken && output.name == "logits" && (tokens || hasCache()));
        const bool isLogits =
            isStated(id) ? stated.at(output.name) == Role::Logits : seemsLogits && !isGivenAway(Role::Logits);
        if (!logits && isLogits) logits = isCache.size();
        const bool isPresent = isStated(id) ? stated.at(output.name) == Role::Present
                                            : output.name.starts_with("present") && !cacheSuffix(output.name).empty();
        isCache.push_back(isPresent);
    }
    pairCaches(model, *this);
}

std::optional<size_t> Roles::find(Role role) const {
    const auto found = std::ranges::find(inputs, role);
    return found != inputs.end() ? std::optional<size_t>(found - inputs.begin()) : std::nullopt;
}

}  // namespace ql
