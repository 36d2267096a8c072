// Whether samples that a search never saw bear its result out.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/analysis/goal.h"
#include "core/analysis/what_if.h"

namespace ql {

enum class Verdict : uint8_t {
    Met,          // the whole 95% interval of the unseen samples' figure reaches the goal
    Unconfirmed,  // the search reached the goal, and the unseen samples neither disagree nor confirm it
    Missed,       // in the search, or on the unseen samples
    Unquantized,  // the result is FP32: the model fits the size as it is, or no quantized recipe is faster
};
constexpr std::array<std::string_view, 4> kVerdictNames{"met", "unconfirmed", "missed", "unquantized"};

/// A recipe's figure for a goal, on samples that the search never saw.
struct Confirmation {
    Score score;
    std::string samples;          // such as `8 held-out feeds`
    double figure = 0;            // of the goal's kind
    std::optional<double> bound;  // the worse end of the figure's 95% interval; nothing if the samples are too few
    std::string doubt;            // why these samples can confirm nothing, whatever their figure; usually empty

    Verdict verdictFor(const Goal& goal) const;
    /// The verdict and its grounds.
    std::string sentenceFor(const Goal& goal) const;
};

/// Runs the plan on these feeds of the judging's samples, which `whatIf` must have too. The interval is the one that
/// evaluate() reports for the same samples.
Confirmation confirm(const Goal& goal, WhatIf& whatIf, const Plan& plan, const Feeds& feeds, Judging judging,
                     const Progress& progress);

}  // namespace ql
