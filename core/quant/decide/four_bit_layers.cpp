#include "core/quant/decide/four_bit_layers.h"
#include "core/quant/statistics/layer_matrix.h"
#include "core/task/roles.h"

namespace ql {

MatrixLayers::MatrixLayers(const Model& source, const Model& folded, const std::function<bool(NodeId)>& takes) {
    const int64_t vocabulary = Roles(source).vocabulary;
    for (const NodeId id : liveNodes(folded)) {
        if (!LayerMatrix::fits(folded, folded[id]) || !takes(id)) continue;
        const LayerMatrix matrix(folded, folded[id]);
        (matrix.columns == vocabulary && vocabulary > matrix.depth ? heads : body).push_back(id);
    }
}

Key weightKeyOf(const Model& folded, NodeId layer) { return folded.weightOf(folded[layer].input(1))->key(); }

void widenSensitiveLayers(Draft& draft, const Measurements& measurements) {
    const auto isInFourBits = [&](NodeId id) { return draft.precisionOf(id) == Precision::W4; };
    const auto widen = [&](NodeId id, const std::string& note) {
        if (isInFourBits(id) && !draft.plan.decisions[id].isExplicit) draft.overrule(id, Precision::W8, note);
    };
    if (draft.plan.recipe.base == Precision::W4) {
        const auto [heads, body] = MatrixLayers(*draft.plan.source, draft.model, isInFourBits);
        if (const std::optional<std::set<Key>>& sensitive = measurements.sensitiveWeights) {
            for (const std::vector<NodeId>* layers : {&heads, &body})
                for (const NodeId id : *layers)
                    if (sensitive->contains(weightKeyOf(draft.model, id)))
                        widen(id, "it was found to lose much more than its share in 4 bits");
        } else if (!body.empty()) {
            for (const NodeId id : heads) widen(id, "it is the output head, which usually loses the most in 4 bits");
        }
    }
    for (const auto& [embedding, layer] : draft.ties)
        if (draft.precisionOf(layer) == Precision::W8) widen(embedding, "it shares its table with a product in 8 bits");
}

}  // namespace ql
