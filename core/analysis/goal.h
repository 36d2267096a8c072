// The goal that a tuning search must reach.
#pragma once

#include <cmath>

#include "core/metrics/score.h"

namespace ql {

/// Converts a quality in dB, as Goal::qualityOf() gives it, to a ratio of noise to signal or to a KL divergence.
inline double noiseAt(double quality) { return std::pow(10, -quality / 10); }

struct Goal {
    enum class Kind : uint8_t { Sqnr, Agreement, Drop, Divergence, Size };

    Kind kind = Kind::Sqnr;
    /// The threshold, whose meaning depends on `kind`:
    /// - Sqnr: the minimum output SQNR, in dB.
    /// - Agreement: the minimum top-1 agreement with FP32, in percent.
    /// - Drop: the maximum loss of accuracy, in percentage points, or of the user's metric, in its own unit.
    /// - Divergence: the maximum KL divergence, in nats.
    /// - Size: the maximum size of the export, in units of 10^6 bytes.
    double limit = 30;
    bool isOfUserMetric = false;  // for Drop: whether it is the user's metric that may drop

    /// Whether this goal ranks scores like `score` by their KL divergence rather than by their SQNR.
    bool goesByDivergence(const Score& score) const {
        return kind == Kind::Divergence || (kind != Kind::Sqnr && score.isOfTokens);
    }
    /// Returns the value by which a search ranks scores, in dB. Higher is better.
    double qualityOf(const Score& score) const { return score.decibels(goesByDivergence(score)); }
    /// Like qualityOf(), but the user's metric comes first, unless the goal is in another measure.
    Rank rankOf(const Score& score) const {
        return {isOfUserMetric || kind == Kind::Size ? score.custom : std::nullopt, qualityOf(score)};
    }
    /// Returns the limit on the scale of qualityOf(). Only SQNR and KL divergence goals have one; the others give
    /// nullopt.
    std::optional<double> leastQuality() const;

    /// Returns the score's figure in the unit of `limit`. For a size goal, it returns the KL divergence for tokens, and
    /// otherwise the output SQNR. Throws if the score lacks the figure, as it lacks accuracy without labels.
    double figureOf(const Score& score) const;
    /// Formats a figure, as in `31.2 dB`, `99.1%`, `0.4 points` or `KL 0.02`.
    std::string textOf(double figure) const;
    /// Returns by how much the figure is better than the limit. The margin is negative if the figure misses the goal.
    double marginOf(double figure) const { return kind >= Kind::Drop ? limit - figure : figure - limit; }
    bool isReachedBy(double figure) const;
};

}  // namespace ql
