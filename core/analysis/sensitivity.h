#pragma once

#include "core/analysis/what_if.h"

namespace ql {

/// The score of the model's outputs when only one layer is quantized. A layer is a fused group of nodes.
struct LayerSensitivity {
    NodeId node;  // the first node of the fused group
    Score score;
    bool isEstimate = false;  // the score comes from the gradients, and holds nothing but the leading measure

    /// `loss` is in the unit of Score::noise().
    static LayerSensitivity estimated(NodeId node, double loss, bool isOfTokens);

    double sqnr() const { return score.outputSqnr().value_or(HUGE_VAL); }
    /// Returns the leading measure in dB (see Score::decibels()). A more sensitive layer has a lower value.
    double quality() const { return score.decibels(score.isOfTokens); }
    Rank rank() const { return {score.custom, quality()}; }
    /// Returns the loss of the user's metric, and then the noise, that each unit of `cost` would remove.
    std::pair<double, double> harmFor(double cost) const {
        return {rank().change < 0 ? -rank().change / cost : 0, score.noise() / cost};
    }
};

struct Sensitivity {
    Precision precision = Precision::Int8;
    size_t feeds = 0;
    size_t groups = 0;                     // how many layers the finished ranking will have
    std::vector<LayerSensitivity> ranked;  // the layers that are known so far, the most sensitive first
    size_t estimatedFeeds = 0;             // how many feeds the estimates rest on
    std::vector<NodeId> blockers;  // the nodes that no gradient passes, which is why some layers have no estimate

    /// Adds the layer in its place, and removes what was known of it before.
    void put(LayerSensitivity layer);
    size_t estimates() const { return std::ranges::count(ranked, true, &LayerSensitivity::isEstimate); }
    /// Says what the figures rest on, as in `on 32 feeds` or `estimated on 8 feeds`. `noun` names a feed.
    std::string evidenceText(std::string_view noun) const;
    /// Says which nodes keep the gradient from some layers. There must be some.
    std::string blockerSentence(const Model& model) const;
    bool hasMeasurements() const { return estimates() < ranked.size(); }
    bool isOfTokens() const { return !ranked.empty() && ranked[0].score.isOfTokens; }
};

/// Returns the prefix of `feeds` that is enough for ranking layers: at most 32 feeds, and fewer for a language model
/// whose feeds take many MACs.
Feeds feedsToRankOn(const WhatIf& whatIf, const Records* records, Feeds feeds);

/// What a ranking rests on. With ByEstimate, only the layers that no gradient reaches are measured.
enum class Ranking : uint8_t { ByMeasurement, ByEstimate };

/// Returns the ranking that leads a search. The user's own metric has no gradient, so it has to be measured.
inline Ranking rankingForSearch(const Recipe& recipe) {
    return recipe.task.userMetric.empty() ? Ranking::ByEstimate : Ranking::ByMeasurement;
}

/// Ranks the layers by the harm that each does to the model's outputs if it alone has `precision`. It covers the
/// layers that would be quantized with `precision` as the base precision. For integer and FP8 precisions, these are
/// only the Conv, MatMul and embedding layers.
///
/// The recipe supplies the ranges and the other quantization settings, but its rules are ignored. `partial` is called
/// with the ranking so far after each layer. If it is set, the ranking starts with estimates in any case.
Sensitivity rankSensitivity(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Precision precision,
                            const Feeds& feeds, Ranking by, const std::function<void(const Sensitivity&)>& partial = {},
                            const Progress& progress = {});

}  // namespace ql
