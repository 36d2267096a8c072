#pragma once

#include "core/analysis/what_if.h"

namespace ql {

/// The score of the model's outputs when only one layer is quantized. A layer is a fused group of nodes.
struct LayerSensitivity {
    NodeId node;  // the first node of the fused group
    Score score;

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
    std::vector<LayerSensitivity> ranked;  // the layers measured so far, the most sensitive first

    bool isOfTokens() const { return !ranked.empty() && ranked[0].score.isOfTokens; }
};

/// Returns the prefix of `feeds` that is enough for ranking layers: at most 32 feeds, and fewer for a language model
/// whose feeds take many MACs.
Feeds feedsToRankOn(const WhatIf& whatIf, const Records* records, Feeds feeds);

/// Quantizes one layer at a time to `precision`, and ranks the layers by the harm to the model's outputs. It covers the
/// layers that would be quantized with `precision` as the base precision. For integer and FP8 precisions, these are
/// only the Conv, MatMul and embedding layers.
///
/// The recipe supplies the ranges and the other quantization settings, but its rules are ignored. `partial` is called
/// with the ranking so far after each layer.
Sensitivity rankSensitivity(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Precision precision,
                            const Feeds& feeds, const std::function<void(const Sensitivity&)>& partial = {},
                            const Progress& progress = {});

}  // namespace ql
