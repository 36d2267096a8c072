#include "core/analysis/sensitivity.h"

#include <numeric>
#include <ranges>

#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/statistics/work.h"

namespace ql {

Feeds feedsToRankOn(const WhatIf& whatIf, const Records* records, Feeds feeds) {
    constexpr double kMostFeeds = 32;
    constexpr double kMacsPerLayer = 4e10;  // the MACs to spend on scoring one layer
    const IdVector<NodeId, double> macs = macsOf(*whatIf.source(), records);
    const double most =
        Roles(*whatIf.source()).logits
            ? std::clamp(kMacsPerLayer / std::accumulate(macs.begin(), macs.end(), 1.0), 1.0, kMostFeeds)
            : kMostFeeds;
    feeds.resize(std::min(feeds.size(), static_cast<size_t>(most)));
    return feeds;
}

Sensitivity rankSensitivity(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Precision precision,
                            const Feeds& feeds, const std::function<void(const Sensitivity&)>& partial,
                            const Progress& progress) {
    require(precision != Precision::Fp32, "sensitivity needs a precision below fp32");
    const ModelPtr& source = whatIf.source();
    const FusedGroups groups = fusedGroupsOf(*source);
    const auto labels = nodeLabels(*source);
    // Planning the whole model first solves recovery for all layers in a few runs. Otherwise each plan in the loop
    // below would need a run of its own.
    const Plan whole = planner.plan(withBase(recipe, precision), progress);
    const IdVector<NodeId, Decision>& decisions = whole.decisions;
    std::vector<NodeId> heads = liveNodes(*source);
    std::erase_if(heads, [&](NodeId id) {
        const Node& node = (*source)[id];
        return groups.head[id] != id || (decisions[id].precision != precision && !decisions[id].isWidened()) ||
               (hasQuantizedWeights(precision) && !isConvOrMatMul(node) && !isEmbedding(*source, node));
    });

    Sensitivity result{precision, feeds.size(), heads.size()};
    // Go from the last layer to the first. Late layers are the quickest to score. The first trial also caches every
    // activation upstream of its layer, computed in the same opset that the other trials use.
    for (const NodeId id : std::views::reverse(heads)) {
        progress.report("Ranking", result.ranked.size(), heads.size());
        Recipe alone = withBase(recipe, Precision::Fp32);
        if (whole.recoveries.empty() && !isWeightOnly(precision))
            alone.recovery = Recovery::None;  // the whole model's plan has none, as when recovery harms it
        alone.rules = {{Rule::By::Node, labels[id], precision}};
        LayerSensitivity layer{
            id, whatIf.score(planner.plan(alone, {progress.cancelled}), feeds, {.remembers = result.ranked.empty()},
                             {progress.cancelled, {}, progress.warned})};
        require(layer.score.outputSqnr() || layer.score.waveform || layer.score.custom,
                "the model has no floating-point output to score");
        const auto place = std::ranges::lower_bound(result.ranked, layer.rank(), {}, &LayerSensitivity::rank);
        result.ranked.insert(place, std::move(layer));
        if (partial) partial(result);
    }
    return result;
}

}  // namespace ql
