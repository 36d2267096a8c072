// What a search must reach.
#pragma once

#include "core/metrics/score.h"

namespace ql {

struct Goal {
    enum class Kind : uint8_t { Sqnr, Agreement, Drop, Divergence, Size };

    Kind kind = Kind::Sqnr;
    double limit = 30;  // the least dB or percent; or the most points of accuracy, nats or megabytes

    /// Whether such scores are compared by their KL divergence, and not by their SQNR.
    bool goesByDivergence(const Score& score) const {
        return kind == Kind::Divergence || (kind != Kind::Sqnr && score.isOfTokens);
    }
    double qualityOf(const Score& score) const { return score.decibels(goesByDivergence(score)); }
    /// Where the limit is one of quality itself.
    std::optional<double> leastQuality() const;

    /// The score's figure of this kind; for a size, its leading one. Refuses a score that has none.
    double figureOf(const Score& score) const;
    /// `31.2 dB`, `99.1%`, `0.4 points` or `KL 0.02`
    std::string textOf(double figure) const;
    /// Negative if the figure falls short.
    double marginOf(double figure) const { return kind >= Kind::Drop ? limit - figure : figure - limit; }
    bool isReachedBy(double figure) const { return marginOf(figure) >= (kind == Kind::Divergence ? 0 : -1e-9); }
};

}  // namespace ql
