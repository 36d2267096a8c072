#include "core/analysis/overfitted_layers.h"

#include "core/analysis/sensitivity.h"

namespace ql {

std::vector<NodeId> findOverfittedLayers(WhatIf& whatIf, const Tuning& found, Planner& planner, Planner& withoutHoldout,
                                         const CostModel& costs, const Progress& progress) {
    constexpr size_t kMostFeeds = 8;
    const Goal& goal = found.options.goal;
    const std::optional<double> least = goal.leastQuality();
    if (!least || !found.best || !found.heldOut) return {};
    std::vector<FeedScore> worst = found.heldOut->score.byFeed;
    std::ranges::stable_sort(worst, {}, &FeedScore::decibels);
    Feeds feeds;
    for (const FeedScore& feed : std::span(worst).first(std::min(kMostFeeds, worst.size())))
        feeds.push_back(feed.index);
    feeds = feedsToRankOn(whatIf, planner.records(), feeds);

    const Recipe& recipe = found.best->recipe;
    const IdVector<NodeId, Decision> decisions = planner.planBySite(recipe, progress).decisions;
    const auto noisesBy = [&](Planner& own) {
        std::map<NodeId, double> noises;
        for (const LayerSensitivity& layer :
             rankSensitivity(whatIf, recipe, own, recipe.base, feeds, Ranking::ByMeasurement, {}, progress).ranked)
            if (decisions[layer.node].precision == recipe.base && !decisions[layer.node].isExplicit)
                noises[layer.node] = noiseAt(goal.qualityOf(layer.score));
        return noises;
    };
    std::map<NodeId, double> seen = noisesBy(planner);
    std::vector<std::pair<NodeId, double>> extras;
    double total = 0;
    for (const auto& [id, noise] : noisesBy(withoutHoldout)) {
        total += noise;
        if (noise > 2 * seen[id]) extras.emplace_back(id, noise);
    }
    std::ranges::stable_sort(extras, std::greater(),
                             [&](const auto& extra) { return extra.second / costs.weightOf(extra.first); });
    const double excess = total * (1 - noiseAt(*least - goal.qualityOf(found.heldOut->score)));
    double removed = 0;
    std::vector<NodeId> layers;
    for (const auto& [id, noise] : extras) {
        if (removed >= excess) break;
        layers.push_back(id);
        removed += noise;
    }
    return 2 * removed >= excess ? layers : std::vector<NodeId>();
}

}  // namespace ql
