#include "core/task/corrections.h"
#include "core/support/choices.h"

namespace ql {
namespace {

/// What a tensor needs for this role and lacks; empty if it fits.
std::string_view needOf(Role role, const ValueType& type, bool isInput) {
    if (role == Role::Other) return "";
    if (isInput == (role >= Role::Logits)) return isInput ? "an output" : "an input";
    const auto hasRank = [&](int least, int most) {
        return !type.dims || (type.rank() >= least && type.rank() <= most);
    };
    switch (role) {
        case Role::Past:
        case Role::Present:
            return isFloat(type.element) && type.dims && type.rank() >= 3 ? "" : "floats with three axes or more";
        case Role::Logits: return isFloat(type.element) && type.rank() == 3 ? "" : "floats of [batch, tokens, classes]";
        case Role::Embeddings:
            return isFloat(type.element) && type.rank() == 3 ? "" : "floats of [batch, tokens, width]";
        case Role::Positions:
            return hasRank(1, 3) ? "" : "a shape of [tokens], [batch, tokens] or [axes, batch, tokens]";
        case Role::UsesCache:
        case Role::LogitsToKeep: return hasRank(0, 1) ? "" : "a single value";
        default: return hasRank(2, 2) ? "" : "a shape of [batch, tokens]";
    }
}

}  // namespace

const Corrections& Corrections::of(const Model& model) {
    static const Corrections kNone;
    return model.corrections ? *model.corrections : kNone;
}

ModelPtr withCorrections(const Model& model, Corrections corrections) {
    for (const auto& entry : corrections.roles) {
        const auto isNamed = [&](TensorId id) { return model[id].name == entry.first; };
        const bool isInput = std::ranges::any_of(model.inputs(), isNamed);
        const std::vector<TensorId> tensors = isInput ? model.inputs() : model.outputs();
        const auto found = std::ranges::find_if(tensors, isNamed);
        require(found != tensors.end(), "a role is given to '{}', but the model has no such input or output",
                entry.first);
        const std::string_view need = needOf(entry.second, model[*found].type, isInput);
        require(need.empty(), "the role {} needs {}, but '{}' is an {} of {}", nameIn(kRoleNames, entry.second), need,
                entry.first, isInput ? "input" : "output", model[*found].type.describe());
    }
    auto corrected = std::make_shared<Model>(model);
    corrected->corrections = std::make_shared<const Corrections>(std::move(corrections));
    return corrected;
}

}  // namespace ql
