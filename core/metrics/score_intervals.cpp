#include "core/metrics/score_intervals.h"

#include <cmath>

namespace ql {
namespace {

double decibelsOf(double noise) { return -10 * std::log10(noise) + 0.0; }  // adding 0 turns -0 into 0

/// Returns one feed's contribution to the error behind the score's leading measure: its summed KL divergence for
/// tokens, its noise-to-signal ratio for a waveform, and otherwise the sum of squared errors of `output`.
double noiseOf(const Score& score, const FeedScore& feed, size_t output) {
    if (score.isOfTokens) return feed.divergence;
    if (score.waveform) return std::pow(10, -feed.decibels / 10);  // compared by its mel spectrogram
    return feed.outputs.contains(output) ? feed.outputs.at(output).noise : 0;
}

}  // namespace

size_t feedsForStableFigure(const Score& score, size_t available) {
    constexpr double kStandardError = 0.06;  // relative to the mean noise; twice this is half a decibel
    const size_t output = score.worstOutput().value_or(0);
    double sum = 0;
    double squares = 0;
    for (const FeedScore& feed : score.byFeed) {
        sum += noiseOf(score, feed, output);
        squares += std::pow(noiseOf(score, feed, output), 2);
    }
    const double variance = squares * static_cast<double>(score.feeds()) / (sum * sum) - 1;  // divided by mean²
    if (!(variance > 0)) return score.feeds();
    // The sample size for that standard error, with the finite population correction.
    const double needed = 1 / (kStandardError * kStandardError / variance + 1 / static_cast<double>(available));
    return std::max(score.feeds(), static_cast<size_t>(std::ceil(needed)));
}

std::optional<double> leastOutputSqnr(const Score& score) {
    std::map<size_t, PairedMean> noises;
    std::map<size_t, double> carriedNoise;
    for (const FeedScore& feed : score.byFeed) {
        for (const auto& [output, energy] : feed.outputs) {
            // A feed whose reference is all zeros has no weight in the mean, so its noise is carried over to the next
            // feed.
            const double noise = carriedNoise[output] + energy.noise;
            carriedNoise[output] = energy.signal > 0 ? 0 : noise;
            noises[output].add(feed.index, 0, noise, energy.signal);
        }
    }
    double least = score.outputSqnr().value_or(HUGE_VAL);
    for (const auto& [output, noise] : noises) {
        if (score.outputs[output].noise == 0 && score.feeds() >= kLeastForInterval) continue;
        const std::optional<Interval> interval = noise.error("noise", {0, HUGE_VAL}).interval;
        if (!interval) return std::nullopt;
        least = std::min(least, decibelsOf(interval->high + carriedNoise[output] / score.outputs[output].signal));
    }
    return least;
}

UnseenChange UnseenChange::between(const Score& seen, const Score& unseen) {
    const size_t output = seen.worstOutput().value_or(0);
    std::map<size_t, double> before;
    for (const FeedScore& feed : seen.byFeed) before[feed.index] = noiseOf(seen, feed, output);
    PairedMean ratio;
    for (const FeedScore& feed : unseen.byFeed)
        ratio.add(feed.index, before.at(feed.index), noiseOf(seen, feed, output), before.at(feed.index));
    UnseenChange change{.isOfTokens = seen.isOfTokens};
    if (ratio.groups() == 0) return change;
    // A feed that was left out of calibration may be clipped, which can multiply its noise many times.
    const Estimate estimate = ratio.unbounded("noise", {0, HUGE_VAL}, {0, ratio.outlierFactor()});
    if (!estimate.interval || 1 + estimate.interval->low <= 0) return change;
    change.decibels = decibelsOf(estimate.value);
    change.interval = {decibelsOf(1 + estimate.interval->high), decibelsOf(1 + estimate.interval->low)};
    return change;
}

std::string UnseenChange::text() const {
    if (!interval) return {};
    if (!isOfTokens) return formatted("{:+.1f} dB ({:+.1f} to {:+.1f})", decibels, interval->low, interval->high);
    const auto factor = [](double gain) { return std::pow(10, -gain / 10); };
    return formatted("KL ×{:.2f} (×{:.2f} to ×{:.2f})", factor(decibels), factor(interval->high),
                     factor(interval->low));
}

}  // namespace ql
