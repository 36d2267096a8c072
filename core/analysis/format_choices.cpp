#include "core/analysis/format_choices.h"

#include "core/analysis/cost.h"
#include "core/quant/decide/choose.h"
#include "core/quant/recipe/edits.h"

namespace ql {
namespace {

/// Returns the formats of this precision that are worth a choice.
std::vector<Format> formatsOf(const Recipe& recipe, Precision precision, bool variesBlocks) {
    constexpr int64_t kLongest = 128;
    std::vector<Format> formats{precision};
    const BlockRules& rules = recipe.targetRules().blocks;
    const bool isSet =
        recipe.block > 0 || (recipe.formats.contains(precision) && recipe.formats.at(precision).block > 0);
    if (!variesBlocks || isSet || !isWeightOnly(precision) || (precision == Precision::W8 && !rules.takesBytes))
        return formats;
    for (const int64_t block : rules.sizes)
        if (block > recipe.resolve(precision).block && block <= kLongest) formats.emplace_back(precision).block = block;
    return formats;
}

/// Returns the bytes of a blockwise matrix like `shape` in this resolved format.
double blockBytesOf(const BlockMatrix& shape, const Format& format, double scaleBytes) {
    const BlockMatrix matrix{shape.columns, shape.depth, format.block, weightBitsOf(format.precision)};
    const int64_t zeros = format.symmetry == Symmetry::Asymmetric ? matrix.zeroBytes() : 0;
    return static_cast<double>(matrix.columns) * (static_cast<double>(matrix.blocks() * matrix.blockBytes() + zeros) +
                                                  scaleBytes * static_cast<double>(matrix.blocks()));
}

}  // namespace

FormatChoices::FormatChoices(const Plan& start, const Sensitivity& ranking, std::optional<Precision> higher,
                             const Records* records, const std::optional<Estimator>& estimator) {
    constexpr double kMetricFirst = 1e6;  // a loss in the user's metric outweighs any noise
    const Recipe& recipe = start.recipe;
    const CostModel costs(*start.source, records, Cost::Size);
    const IdVector<NodeId, Decision> possible = choosePrecisions(*start.source, recipe, records);
    const std::map<NodeId, NodeId> ties = estimator ? estimator->sites().ties : std::map<NodeId, NodeId>();
    const double scaleBytes = recipe.base == Precision::W4 && recipe.targetRules().blocks.takesHalfScales ? 2 : 4;
    for (const LayerSensitivity& ranked : ranking.ranked) {
        const NodeId id = ranked.node;
        if (possible[id].isExplicit || possible[id].precision != recipe.base ||
            (ties.contains(id) && possible.has(ties.at(id))))
            continue;
        Layer layer{{id}};
        for (const auto& [table, owner] : ties)
            if (owner == id && possible.has(table) && !possible[table].isExplicit) layer.nodes.push_back(table);
        const auto rounded = start.weights.find(id);
        const BlockWeights blocks = rounded != start.weights.end() ? rounded->second.blocks : BlockWeights();
        for (const Precision precision :
             std::set{recipe.base, higher.value_or(recipe.base), start.decisions[id].precision})
            for (const Format& format : formatsOf(recipe, precision, ranked.isEstimate && blocks.levels)) {
                if (format.block > 0 && blocks.matrix.depth % format.block != 0) continue;
                if (format == start.decisions[id].precision) layer.given = layer.formats.size();
                layer.formats.push_back(format);
            }
        const auto bytesIn = [&](const Format& format) {
            return blocks.levels && isWeightOnly(format.precision)
                       ? blockBytesOf(blocks.matrix, recipe.resolve(format), scaleBytes)
                       : costs.weightOf(id) * weightBitsOf(format.precision) / 8;
        };
        // The ranking has the gain of recovery in it, which the other formats are taken to share.
        const auto plainLossIn = [&](const Format& format) {
            double loss = 0;
            for (const NodeId node : layer.nodes)
                loss += estimator->lossIn(recipe, format, node).value_or(LayerLoss()).total();
            return loss;
        };
        const auto [ofMetric, noise] = ranked.harmFor(1);
        const double recovered =
            ranked.isEstimate
                ? noise / (estimator->lossIn(recipe, recipe.base, id).value_or(LayerLoss()).total() + 1e-30)
                : 1;
        std::vector<KnapsackOption>& own = options.emplace_back();
        for (const Format& format : layer.formats)
            own.push_back({bytesIn(format) - bytesIn(layer.formats[layer.given]),
                           ranked.isEstimate                 ? recovered * plainLossIn(format)
                           : format.precision == recipe.base ? kMetricFirst * ofMetric + noise
                                                             : 0});
        layers.push_back(std::move(layer));
    }
}

}  // namespace ql
