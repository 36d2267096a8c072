// 95% confidence intervals for the figures of a Score. Only whole feeds are assumed to be independent of each other.
#pragma once

#include "core/metrics/estimate.h"
#include "core/metrics/score.h"

namespace ql {

/// Returns the lower end of the output SQNR's confidence interval, in dB, or nullopt if there are too few feeds.
std::optional<double> leastOutputSqnr(const Score& score);

/// Estimates how many of the `available` feeds must be scored for the leading measure to be within half a decibel of
/// its value on all of them, at two standard errors. `score` must come from an evenly spread subset of those feeds. The
/// result is at least `score.feeds()`.
size_t feedsForStableFigure(const Score& score, size_t available);

/// How a recipe's quality on the held-out feeds changes when those feeds are left out of its calibration. Both scores
/// are measured on the same feeds, so the change does not depend on whether those feeds happen to be easy.
struct UnseenChange {
    double decibels = 0;               // the change in the leading measure; negative for a loss
    std::optional<Interval> interval;  // of `decibels`; absent if there are too few feeds
    bool isOfTokens = false;

    /// `unseen` is the score on the held-out feeds of a plan that was calibrated without them. `seen` is the score of a
    /// plan that was calibrated on all feeds, and must include every held-out feed.
    static UnseenChange between(const Score& seen, const Score& unseen);
    /// Formats the change and its interval, as in `-0.4 dB (-3.1 to +0.2)`, or for tokens `KL ×1.1 (×0.95 to ×2.1)`.
    /// Returns an empty string if there is no interval.
    std::string text() const;
};

}  // namespace ql
