// What a search must reach, and whether samples that it never saw bear it out.
#pragma once

#include "core/analysis/score.h"

namespace ql {

enum class Verdict : uint8_t {
    Met,          // on the held-out samples, with 95% confidence
    Unconfirmed,  // in the search; the held-out samples do not disagree, but are too few to tell
    Missed,       // in the search, or on the held-out samples
};
constexpr std::array<std::string_view, 3> kVerdictNames{"met", "unconfirmed", "missed"};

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
    /// The one-sided 95% confidence bound on that figure, on the side that misses the goal.
    double boundOf(const Score& score) const;
    /// Negative if the figure falls short.
    double marginOf(double figure) const { return kind >= Kind::Drop ? limit - figure : figure - limit; }
    bool isReachedBy(double figure) const { return marginOf(figure) >= (kind == Kind::Divergence ? 0 : -1e-9); }
    Verdict verdictOn(const Score& heldOut) const;
};

}  // namespace ql
