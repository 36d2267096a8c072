#include "core/analysis/goal.h"

#include <cmath>

namespace ql {

std::optional<double> Goal::leastQuality() const {
    if (kind == Kind::Divergence) return -10 * std::log10(limit);
    return kind == Kind::Sqnr ? std::optional(limit) : std::nullopt;
}

bool Goal::isReachedBy(double figure) const {
    constexpr double kRounding = 1e-9;  // a share of samples that equals the limit may be computed just beyond it
    if (kind == Kind::Divergence) return marginOf(figure) >= 0;
    return marginOf(figure) >= -kRounding * (isOfUserMetric ? limit : 1);
}

double Goal::figureOf(const Score& score) const {
    if (isOfUserMetric && score.custom)
        return std::isnan(score.custom->value) ? HUGE_VAL : score.custom->reference - score.custom->value;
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

std::string Goal::textOf(double figure) const {
    if (isOfUserMetric) return formatted("a drop of {:.3g}", figure);
    if (kind == Kind::Divergence) return "KL " + divergenceText(figure);
    if (kind == Kind::Sqnr) return decibelText(figure);
    return formatted("{:.1f}{}", figure, kind == Kind::Drop ? " points" : "%");
}

}  // namespace ql
