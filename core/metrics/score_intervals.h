// The 95% intervals of a score's pooled figures. Only the feeds are taken as independent.
#pragma once

#include "core/metrics/estimate.h"
#include "core/metrics/score.h"

namespace ql {

/// The low end of the output SQNR's interval, in dB. Nothing if the feeds are too few.
std::optional<double> leastOutputSqnr(const Score& score);

/// How many of the `available` feeds a score needs for its leading figure to be within half a decibel of that on all of
/// them, by two standard errors. `score` is of some of them, drawn evenly.
size_t feedsForStableFigure(const Score& score, size_t available);

/// What a recipe gains on some feeds when they take no part in its calibration. It is negative for a loss. Both scores
/// behind it are of the same feeds, so it does not depend on whether those feeds happen to be easy.
struct UnseenChange {
    double decibels = 0;               // of the leading measure
    std::optional<Interval> interval;  // nothing if the feeds are too few
    bool isOfTokens = false;

    /// `unseen` is a score of the held-out feeds, calibrated without them. `seen` is calibrated on all feeds, and
    /// covers the held-out ones at least.
    static UnseenChange between(const Score& seen, const Score& unseen);
    /// `-0.4 dB (-3.1 to +0.2)`, or for tokens `KL ×1.1 (×0.95 to ×2.1)`. Empty without an interval.
    std::string text() const;
};

}  // namespace ql
