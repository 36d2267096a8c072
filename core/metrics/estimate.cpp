#include "core/metrics/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/text.h"

namespace ql {
namespace {

/// The quantile of the normal distribution for a two-sided 95% interval.
constexpr double kZ = 1.959964;

struct Style {
    std::string_view name, title, unit;
    int decimals;  // negative for a number of significant digits
};

constexpr std::array<Style, 17> kStyles{{{"custom", "your metric", "", -4},
                                         {"top1", "top-1 accuracy", "%", 2},
                                         {"top5", "top-5 accuracy", "%", 2},
                                         {"agreement", "agreement with FP32", "%", 2},
                                         {"wer", "word error rate", "%", 2},
                                         {"words_changed", "words changed from FP32", "%", 2},
                                         {"kl", "KL divergence", "", -3},
                                         {"perplexity", "perplexity", "", 2},
                                         {"cosine", "cosine", "", 5},
                                         {"iou", "mask IoU", "%", 2},
                                         {"psnr", "PSNR", " dB", 1},
                                         {"mel", "log-mel distance", " dB", 2},
                                         {"length", "length, in values", "", 0},
                                         {"map", "mAP", "%", 2},
                                         {"box_f1", "box agreement", "%", 2},
                                         {"invented", "boxes invented", "%", 2},
                                         {"boxes", "boxes found again", "%", 2}}};

const Style& styleOf(const Estimate& estimate) { return *std::ranges::find(kStyles, estimate.name, &Style::name); }

/// Returns the distance d from the mean to one end of its confidence interval, for `count` samples with this variance
/// and unseen outliers at `distance` from the mean. Mixing in enough outliers to move the mean by d changes the
/// variance to (1 - d / distance) * (variance + d * distance). The function solves count * d² = z² * that variance.
double marginTowards(double distance, double variance, double count) {
    if (distance <= 0) return 0;
    const double square = count + kZ * kZ;
    const double linear = kZ * kZ * (distance - variance / distance);
    return (linear + std::sqrt(linear * linear + 4 * square * kZ * kZ * variance)) / (2 * square);
}

}  // namespace

std::string Estimate::title() const { return std::string(styleOf(*this).title); }

std::string Estimate::figureText(double figure) const {
    const Style& style = styleOf(*this);
    return !std::isfinite(figure) ? "broken"
           : style.decimals < 0   ? formatted("{:.{}g}", figure, -style.decimals)
                                  : formatted("{:.{}f}{}", figure, style.decimals, style.unit);
}

std::string Estimate::differenceText() const {
    const int decimals = styleOf(*this).decimals;
    const auto signedText = [&](double figure) {
        return decimals < 0 ? formatted("{:+.3g}", figure) : formatted("{:+.{}f}", figure, decimals);
    };
    if (!std::isfinite(value - reference)) return "";
    return signedText(value - reference) +
           (interval ? formatted(" ({} to {})", signedText(interval->low), signedText(interval->high))
                     : " (too few samples)");
}

Interval intervalAround(double difference, double variance, double count, double outlier) {
    const double margin = marginTowards(outlier, variance, count);
    return {difference - margin, difference + margin};
}

void PairedMean::add(size_t group, double reference, double value, double parts) {
    if (parts == 0) return;
    if (groups_.empty() || groups_.back().number != group) groups_.push_back({group, 0, 0});
    groups_.back().difference += value - reference;
    groups_.back().parts += parts;
    parts_ += parts;
    reference_ += reference;
    value_ += value;
}

/// Returns Kish's effective sample size: groups of unequal sizes carry as much information as fewer groups of one size.
double PairedMean::effectiveCount() const {
    double concentration = 0;
    for (const Group& group : groups_) concentration += std::pow(group.parts / parts_, 2);
    return 1 / concentration;
}

// An unseen error may be ten times the mean error, or more with fewer than 58 samples. tests/core/test_coverage.cpp
// simulates log-normal, Pareto and rare large errors on 8 to 128 samples, and requires that no interval misses the
// truth in more than 5% of 2,000 trials.
double PairedMean::outlierFactor() const { return std::max(9.0, 520 / effectiveCount()); }

Estimate PairedMean::withOutliers(std::string name, Interval bounds, Interval outliers) const {
    constexpr double kBeyondFarthest = 3;
    Estimate made{std::move(name), reference_ / parts_, value_ / parts_};
    const double mean = made.value - made.reference;
    if (!std::isfinite(mean)) return made;
    const double count = effectiveCount();
    double variance = 0;
    double farthest = 0;
    for (const Group& group : groups_) {
        const double residual = (group.difference - mean * group.parts) * count / parts_;
        variance += residual * residual / count;
        farthest = std::max(farthest, std::abs(residual));
    }
    const auto reach = [&](double outlier, double bound) {
        return marginTowards(std::min(std::max(outlier, kBeyondFarthest * farthest), bound), variance, count);
    };
    made.interval = {mean - reach(-outliers.low, made.value - bounds.low),
                     mean + reach(outliers.high, bounds.high - made.value)};
    return made;
}

Estimate PairedMean::bounded(std::string name, Interval bounds) const {
    return withOutliers(std::move(name), bounds, {-HUGE_VAL, HUGE_VAL});
}

Estimate PairedMean::share(std::string name) const {
    Estimate made = bounded(std::move(name), {0, 1});
    made.reference = 100;
    made.value *= 100;
    if (made.interval) made.interval = {100 * made.interval->low, std::min(100 * made.interval->high, 0.0)};
    return made;
}

Estimate PairedMean::unbounded(std::string name, Interval bounds, Interval outliers) const {
    Estimate made = withOutliers(std::move(name), bounds, outliers);
    if (groups() < kLeastForInterval) made.interval.reset();
    return made;
}

Estimate PairedMean::error(std::string name, Interval bounds) const {
    const double mean = (value_ - reference_) / parts_;
    const double larger = outlierFactor() * mean;
    return unbounded(std::move(name), bounds, {std::min(-mean, larger), std::max(-mean, larger)});
}

void PairedShare::add(size_t group, bool isRightInReference, bool isRight) {
    byGroup_.add(group, isRightInReference ? 100 : 0, isRight ? 100 : 0);
    ++samples_;
    rightInReference_ += isRightInReference ? 1 : 0;
    lost_ += isRightInReference && !isRight ? 1 : 0;
    gained_ += !isRightInReference && isRight ? 1 : 0;
}

Estimate PairedShare::estimate(std::string name) const {
    const auto n = static_cast<double>(samples_);
    const double reference = 100 * static_cast<double>(rightInReference_) / n;
    if (static_cast<int64_t>(byGroup_.groups()) < samples_)
        return byGroup_.bounded(std::move(name), {reference - 100, reference + 100});
    const double gained = static_cast<double>(gained_ + 1) / (n + 2);
    const double lost = static_cast<double>(lost_ + 1) / (n + 2);
    const double reach = kZ * std::sqrt((gained + lost - (gained - lost) * (gained - lost)) / (n + 2));
    return {std::move(name), reference, 100 * static_cast<double>(rightInReference_ + gained_ - lost_) / n,
            Interval{100 * std::max(gained - lost - reach, -1.0), 100 * std::min(gained - lost + reach, 1.0)}};
}

}  // namespace ql
