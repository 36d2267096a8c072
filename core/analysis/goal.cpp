#include "core/analysis/goal.h"

#include <cmath>
#include <ranges>

namespace ql {
namespace {

constexpr double kZ = 1.6449;  // 95% of a normal distribution lies below it

/// How far Wilson's bound lies from the share, below it for `side` -1 and above it for 1.
double wilsonReach(uint64_t part, uint64_t whole, int side) {
    const auto n = static_cast<double>(whole);
    const double share = static_cast<double>(part) / n;
    const double spread = kZ * std::sqrt(share * (1 - share) / n + kZ * kZ / (4 * n * n));
    return std::abs((share + kZ * kZ / (2 * n) + side * spread) / (1 + kZ * kZ / n) - share);
}

/// The standard error of the feeds' own figures, times Student's t.
double meanReach(const auto& figures) {
    double n = 0;
    double sum = 0;
    double squares = 0;
    for (const double figure : figures) {
        if (!std::isfinite(figure)) continue;
        n += 1;
        sum += figure;
        squares += figure * figure;
    }
    if (n < 2) return HUGE_VAL;
    const double t = kZ + 1.52 / (n - 1) + 1.8 / ((n - 1) * (n - 1));  // within 1% from 3 degrees of freedom
    return t * std::sqrt(std::max(squares - sum * sum / n, 0.0) / (n - 1) / n);
}

}  // namespace

std::optional<double> Goal::leastQuality() const {
    if (kind == Kind::Divergence) return -10 * std::log10(limit);
    return kind == Kind::Sqnr ? std::optional(limit) : std::nullopt;
}

double Goal::figureOf(const Score& score) const {
    if (kind == Kind::Size) return score.isOfTokens ? score.noise() : Goal().figureOf(score);
    if (kind == Kind::Divergence) {
        require(
            score.divergence.rows > 0,
            "KL divergence needs logits: one output of [samples, classes], or a text model's [batch, tokens, classes]");
        return score.divergence.kl().value_or(0);
    }
    const std::optional<double> accuracy = score.accuracy();
    const std::optional<double> figure = kind == Kind::Sqnr        ? score.outputSqnr()
                                         : kind == Kind::Agreement ? score.agreement()
                                         : accuracy ? std::optional(score.referenceAccuracy().value_or(0) - *accuracy)
                                                    : std::nullopt;
    if (!figure)
        invalid("{}", kind == Kind::Sqnr ? "the model has no floating-point output to score"
                      : kind == Kind::Agreement
                          ? "agreement needs one output of class scores, shaped [samples, classes]"
                          : "accuracy needs labels, and an output of class scores, shaped [samples, classes]");
    return kind == Kind::Sqnr ? *figure : 100 * *figure;
}

double Goal::boundOf(const Score& score) const {
    const double figure = figureOf(score);
    if (score.outputSqnr() == HUGE_VAL) return figure;  // the outputs are FP32's own
    if (kind == Kind::Size) return figure;
    if (kind == Kind::Divergence) return figure + meanReach(score.divergence.byFeed);
    if (kind == Kind::Sqnr) return figure - meanReach(score.byFeed | std::views::values);
    if (kind == Kind::Agreement) return figure - 100 * wilsonReach(score.agreeing, score.rows, -1);
    const uint64_t gained = score.right + score.lost - score.rightInReference;
    return figure +
           100 * std::hypot(wilsonReach(score.lost, score.labelled, 1), wilsonReach(gained, score.labelled, -1));
}

Verdict Goal::verdictOn(const Score& heldOut) const {
    return !isReachedBy(figureOf(heldOut)) ? Verdict::Missed
           : isReachedBy(boundOf(heldOut)) ? Verdict::Met
                                           : Verdict::Unconfirmed;
}

}  // namespace ql
