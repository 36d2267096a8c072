// Checks a search's result on samples that the search did not use.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/analysis/goal.h"
#include "core/analysis/what_if.h"

namespace ql {

enum class Verdict : uint8_t {
    Met,          // the whole 95% confidence interval on the unseen samples reaches the goal
    Unconfirmed,  // the search reached the goal, but unseen samples neither confirm nor contradict that
    Missed,       // the goal was missed, either in the search or on the unseen samples
    Unquantized,  // the result is FP32: the model fits the size as it is, or no quantized recipe is faster
};
constexpr std::array<std::string_view, 4> kVerdictNames{"met", "unconfirmed", "missed", "unquantized"};

/// How a recipe does against a goal on samples that the search did not use.
struct Confirmation {
    Score score;
    std::string samples;          // describes the samples, as in `8 held-out inputs`
    double figure = 0;            // the result of Goal::figureOf()
    std::optional<double> bound;  // the worse end of the figure's 95% interval; absent with too few samples
    std::string doubt;            // why these samples cannot confirm any goal; usually empty

    Verdict verdictFor(const Goal& goal) const;
    /// Returns a sentence with the verdict and the evidence for it.
    std::string sentenceFor(const Goal& goal) const;
};

/// Scores the plan on the given feeds of `judging.samples`. `whatIf` must have been made with the same samples. For
/// goals of agreement, accuracy or KL divergence, the confidence interval is the one that evaluate() reports.
Confirmation confirm(const Goal& goal, WhatIf& whatIf, const Plan& plan, const Feeds& feeds, Judging judging,
                     const Progress& progress);

}  // namespace ql
