#pragma once

#include "core/analysis/what_if.h"

namespace ql {

/// What quantizing one layer alone does to the model's outputs.
struct LayerSensitivity {
    NodeId node;  // the layer's first
    Score score;

    double sqnr() const { return score.outputSqnr().value_or(HUGE_VAL); }
};

struct Sensitivity {
    Precision precision = Precision::Int8;
    size_t feeds = 0;
    size_t groups = 0;                     // that will be ranked
    std::vector<LayerSensitivity> ranked;  // so far, the worst first
};

/// Ranks the layers that the whole model in `precision` would quantize; for INT8, the weighted ones. The recipe gives
/// the ranges and the form of INT8, but none of its rules count. `partial` sees the ranking after each layer.
Sensitivity rankSensitivity(WhatIf& whatIf, const Recipe& recipe, const Records* records, Precision precision,
                            const Feeds& feeds, const std::function<void(const Sensitivity&)>& partial = {},
                            const Progress& progress = {});

}  // namespace ql
