// The accuracy thresholds below which a quantized model's output counts as degraded or ruined.
#pragma once

#include "core/metrics/score.h"
#include "core/quant/formats/precision.h"

namespace ql {

/// Limits on Score::noise() for one model's output in one precision.
struct NoiseLimits {
    NoiseLimits() = default;
    /// `score` is read only for the kind of output: tokens, sound or anything else.
    NoiseLimits(Precision precision, const Score& score);

    /// Returns the limits for searching the layers of this model. The encoder and the decoder of a pair get a tighter
    /// `healthy` in 8 bits: their text takes another course from the first token that changes, so the usual limit
    /// costs many words.
    static NoiseLimits forSearch(const Model& model, Precision precision, const Score& score);

    /// Returns the noise to blame on the source's own numerical instability instead of on any layer, given the result
    /// of Probe::noiseOfLastBits(). It is 0 for a stable model.
    double excusedBy(double noiseOfLastBits) const;

    /// Whether the score's noise, less the result of excusedBy(), exceeds `usable`. A waveform must also have a large
    /// log-mel distance.
    bool isRuined(const Score& score, double excused) const;

    /// Describes the effect of this much noise as the end of a sentence, such as "brings the output down to 7 dB".
    std::string effectOf(double noise) const;

    double healthy = 0;  // above this noise, the planner searches for single layers that cause it
    double usable = 0;   // above this noise, the output counts as ruined
    bool isOfTokens = false;
};

}  // namespace ql
