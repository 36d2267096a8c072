// Solving in sequence: each blockwise layer is fitted again to the inputs that the quantized layers before it give, and
// aims at the FP32 model's outputs. It so takes back a part of their error.
#pragma once

#include "core/quant/solve/solution.h"

namespace ql {

/// The feeds that a sequence is fitted to, and those that are left to judge it, as places in spreadOrder(). No site is
/// fitted to the latter on its own either.
struct SequenceFeeds {
    /// Returns no feeds if the draft is not worth solving in sequence: it has no 4-bit blocks, or too few rows for
    /// them, or takes too long for its level of recovery. `mixesOwnText` says that the model can add text of its own.
    static SequenceFeeds of(const Draft& draft, const Solution& solution, bool mixesOwnText);

    std::vector<size_t> fitted, heldOut;
    int64_t ownTokens = 0;  // how much text of its own the model should add to the fitted feeds
};

/// Returns the indices of the feeds, of `count` that calibrated the plan, that its sequence was not fitted to. It is
/// empty if the plan was not solved in sequence.
std::vector<size_t> feedsHeldOutOfSequence(const Plan& plan, size_t count);

/// Returns `solution` with new levels and bias corrections for its blockwise layers. Its smoothing stays. All of
/// `ownText` is fitted too.
Solution solveInSequence(const Draft& draft, Solution solution, const SequenceFeeds& feeds, const Samples& ownText,
                         const Progress& progress);

}  // namespace ql
