#include "core/analysis/loss_estimates.h"

#include "core/quant/decide/choose.h"
#include "core/quant/recipe/edits.h"

namespace ql {

std::optional<LossEstimates> LossEstimates::of(const Plan& plan, Planner& planner, const Progress& progress) {
    const Recipe& recipe = plan.recipe;
    const std::optional<Estimator> estimator = planner.estimatorFor(recipe, progress);
    if (!estimator) return std::nullopt;
    LossEstimates estimates{estimator->fisher()};
    for (size_t i = 1; i < kPrecisions.size() && !estimates.fisher->operands.empty(); ++i) {
        const auto precision = static_cast<Precision>(i);
        if (recipe.targetRules().refusals.contains(precision)) continue;
        const auto possible = choosePrecisions(*plan.source, withBase(recipe, precision), planner.records());
        for (const NodeId id : possible.ids()) {
            progress.stopIfCancelled();
            if (possible[id].precision != precision) continue;
            const bool isPlanned = plan.decisions[id].precision == precision && plan.fisher == estimates.fisher;
            if (const auto loss = isPlanned ? estimator->lossIn(plan, id) : estimator->lossIn(recipe, precision, id))
                estimates.losses[precision][id] = loss->total();
        }
    }
    return estimates;
}

std::optional<double> LossEstimates::lossOf(const std::set<NodeId>& nodes, Precision precision) const {
    const auto layers = losses.find(precision);
    if (layers == losses.end()) return std::nullopt;
    std::optional<double> sum;
    for (const auto& [id, loss] : layers->second)
        if (nodes.contains(id)) sum = sum.value_or(0) + loss;
    return sum;
}

Sensitivity LossEstimates::rankingOf(Precision precision) const {
    Sensitivity ranking{.precision = precision,
                        .estimatedFeeds = fisher->feeds,
                        .blockers = {fisher->blockers.begin(), fisher->blockers.end()}};
    if (const auto layers = losses.find(precision); layers != losses.end())
        for (const auto& [id, loss] : layers->second)
            ranking.ranked.push_back(LayerSensitivity::estimated(id, loss, fisher->isOfTokens));
    std::ranges::stable_sort(ranking.ranked, std::greater(),
                             [](const LayerSensitivity& layer) { return layer.score.noise(); });
    ranking.groups = ranking.ranked.size();
    return ranking;
}

std::string LossEstimates::textOf(double loss) const {
    return leadingFigure(LayerSensitivity::estimated({}, loss, fisher->isOfTokens).score);
}

}  // namespace ql
