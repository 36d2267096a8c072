#include "core/quant/decide/tied_weights.h"
#include "core/quant/emit/passes.h"

namespace ql {
namespace {

/// Returns the stored tensor behind `id`, looking through a DQ, or through a Cast and a Mul by the scales.
TensorId storedFor(const Model& model, TensorId id) {
    const auto widens = [&](const Node& node) {
        return onlyConverts(model, node) || (node.isAny({"Cast", "Mul"}) && node.origin.valid());
    };
    while (!model[id].weight && model[id].producer.valid() && widens(model[model[id].producer]))
        id = model[model[id].producer].input(0);
    return id;
}

}  // namespace

void shareTiedWeights(Draft& draft) {
    Model& model = draft.model;
    for (const auto& [embedding, layer] : draft.ties) {
        if (isWeightOnly(draft.precisionOf(embedding)) || isWeightOnly(draft.precisionOf(layer))) continue;
        const TensorId table = storedFor(model, model[embedding].input(0));
        const TensorId copy = storedFor(model, model[layer].input(1));
        if (!model[table].weight || !model[copy].weight) continue;
        if (table != copy) {
            const bool isVisible = model[table].graph == kMainGraph || model[table].graph == model[copy].graph;
            if (!isVisible || !isTransposeOf(draft, *model[table].weight, *model[copy].weight)) continue;
            model[copy].weight = nullptr;
            std::erase(model[model[copy].graph].initializers, copy);
            draft.editor().addNode("Transpose", {table}, copy, layer, {{"perm", Shape{1, 0}}});
        }
        draft.plan.recoveries[embedding].push_back({Algorithm::TiedWeights});
    }
}

}  // namespace ql
