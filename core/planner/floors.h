// How poor a quantized model's output may be.
#pragma once

#include "core/metrics/score.h"
#include "core/quant/formats/precision.h"

namespace ql {

/// Limits on Score::noise() for one model's output in one precision.
struct NoiseLimits {
    NoiseLimits() = default;
    /// `score` tells what kind of output it is.
    NoiseLimits(Precision precision, const Score& score);

    /// The noise that is not held against any layer, given that of changing the source's last bits. It is 0 unless the
    /// source is unstable.
    double excusedBy(double noiseOfLastBits) const;

    bool isRuined(const Score& score, double excused) const;

    /// What so much noise does, as the end of a sentence: "brings the output down to 7 dB".
    std::string effectOf(double noise) const;

    double healthy = 0;  // with more noise than this, single layers are looked for that cause it
    double usable = 0;   // with more than this, the output is ruined
    bool isOfTokens = false;
};

}  // namespace ql
