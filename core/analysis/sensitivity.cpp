#include "core/analysis/sensitivity.h"

#include <ranges>

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/statistics/work.h"

namespace ql {

LayerSensitivity LayerSensitivity::estimated(NodeId node, double loss, bool isOfTokens) {
    return {node,
            isOfTokens ? Score{.divergence = {.sum = loss, .rows = 1}, .isOfTokens = true}
                       : Score{.outputs = {{.signal = 1, .noise = loss, .count = 1}}},
            true};
}

void Sensitivity::put(LayerSensitivity layer) {
    std::erase_if(ranked, [&](const LayerSensitivity& other) { return other.node == layer.node; });
    const auto place = std::ranges::lower_bound(ranked, layer.rank(), {}, &LayerSensitivity::rank);
    ranked.insert(place, std::move(layer));
}

std::string Sensitivity::evidenceText(std::string_view noun) const {
    std::string measured = "on " + countText(feeds, noun);
    std::string estimated = "estimated on " + countText(estimatedFeeds, noun);
    if (estimates() == 0) return measured;
    if (estimates() == ranked.size()) return estimated;
    return formatted("{} {} and {} measured {}", estimates(), estimated, ranked.size() - estimates(), measured);
}

std::string Sensitivity::blockerSentence(const Model& model) const {
    return formatted("No gradient passes {}{}, so the layers before {} can only be measured.",
                     describeNode(model, blockers[0]),
                     blockers.size() > 1 ? " or " + countText(std::ssize(blockers) - 1, "other node") : "",
                     blockers.size() > 1 ? "them" : "it");
}

Feeds feedsToRankOn(const WhatIf& whatIf, const Records* records, Feeds feeds) {
    constexpr double kMostFeeds = 32;
    constexpr double kMacsPerLayer = 4e10;  // the MACs to spend on scoring one layer
    const double most = Roles(*whatIf.source()).logits
                            ? std::clamp(kMacsPerLayer / totalMacs(macsOf(*whatIf.source(), records)), 1.0, kMostFeeds)
                            : kMostFeeds;
    feeds.resize(std::min(feeds.size(), static_cast<size_t>(most)));
    return feeds;
}

Sensitivity rankSensitivity(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Precision precision,
                            const Feeds& feeds, Ranking by, const std::function<void(const Sensitivity&)>& partial,
                            const Progress& progress) {
    require(precision != Precision::Fp32, "sensitivity needs a precision below fp32");
    const ModelPtr& source = whatIf.source();
    const FusedGroups groups = fusedGroupsOf(*source);
    const auto labels = nodeLabels(*source);
    // Planning the whole model first solves recovery for all layers in a few runs. Otherwise each plan in the loop
    // below would need a run of its own.
    const Plan whole = planner.planBySite(withBase(recipe, precision), progress);
    const IdVector<NodeId, Decision>& decisions = whole.decisions;
    std::vector<NodeId> heads = liveNodes(*source);
    std::erase_if(heads, [&](NodeId id) {
        const Node& node = (*source)[id];
        return groups.head[id] != id || (decisions[id].precision != precision && !decisions[id].isWidened()) ||
               (hasQuantizedWeights(precision) && !isConvOrMatMul(node) && !isEmbedding(*source, node));
    });

    Sensitivity result{precision, feeds.size(), heads.size()};
    const std::optional<Estimator> estimator =
        by == Ranking::ByEstimate || partial ? planner.estimatorFor(recipe, progress) : std::nullopt;
    if (estimator) {
        const Fisher& fisher = *estimator->fisher();
        result.estimatedFeeds = fisher.feeds;
        result.blockers.assign(fisher.blockers.begin(), fisher.blockers.end());
        std::erase_if(heads, [&](NodeId id) {
            const std::optional<LayerLoss> loss = decisions[id].precision == precision
                                                      ? estimator->lossIn(whole, id)
                                                      : estimator->lossIn(recipe, precision, id);
            if (loss) result.put(LayerSensitivity::estimated(id, loss->total(), fisher.isOfTokens));
            return loss && by == Ranking::ByEstimate;
        });
        if (by == Ranking::ByEstimate && !heads.empty() && !result.blockers.empty())
            progress.warn(result.blockerSentence(*source));
        if (partial) partial(result);
    }
    // Go from the last layer to the first. Late layers are the quickest to score. The first trial also caches every
    // activation upstream of its layer, computed in the same opset that the other trials use.
    for (size_t done = 0; const NodeId id : std::views::reverse(heads)) {
        progress.report("Ranking", done++, heads.size());
        Recipe alone = withBase(recipe, Precision::Fp32);
        if (whole.recoveries.empty() && !isWeightOnly(precision))
            alone.recovery = Recovery::None;  // the whole model's plan has none, as when recovery harms it
        alone.rules = {{Rule::By::Node, labels[id], precision}};
        LayerSensitivity layer{id, whatIf.score(planner.planBySite(alone, {progress.cancelled}), feeds,
                                                {.remembers = done == 1}, {progress.cancelled, {}, progress.warned})};
        require(layer.score.outputSqnr() || layer.score.waveform || layer.score.custom,
                "the model has no floating-point output to score");
        result.put(std::move(layer));
        if (partial) partial(result);
    }
    return result;
}

}  // namespace ql
