#include "core/metrics/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

namespace ql {
namespace {

constexpr double kZ = 1.959964;

struct Style {
    std::string_view name, title, unit;
    int decimals;  // below 0 for three significant digits
};

constexpr std::array<Style, 11> kStyles{{{"top1", "top-1 accuracy", "%", 2},
                                         {"top5", "top-5 accuracy", "%", 2},
                                         {"agreement", "agreement with FP32", "%", 2},
                                         {"kl", "KL divergence", "", -1},
                                         {"perplexity", "perplexity", "", 2},
                                         {"cosine", "cosine", "", 5},
                                         {"iou", "mask IoU", "%", 2},
                                         {"psnr", "PSNR", " dB", 1},
                                         {"mel", "log-mel distance", " dB", 2},
                                         {"length", "length, in values", "", 0},
                                         {"boxes", "boxes found again", "%", 2}}};

const Style& styleOf(const Estimate& estimate) { return *std::ranges::find(kStyles, estimate.name, &Style::name); }

/// Student's 97.5th percentile; from 5 degrees of freedom, by Cornish and Fisher's series.
double studentT(double freedom) {
    constexpr std::array kFew{12.706, 4.303, 3.182, 2.776};
    if (freedom <= kFew.size()) return kFew[static_cast<size_t>(freedom) - 1];
    return kZ + (2.3723 + (2.8225 + 2.5558 / freedom) / freedom) / freedom;
}

}  // namespace

std::string Estimate::title() const { return std::string(styleOf(*this).title); }

std::string Estimate::figureText(double figure) const {
    const Style& style = styleOf(*this);
    return !std::isfinite(figure) ? "broken"
           : style.decimals < 0   ? std::format("{:.3g}", figure)
                                  : std::format("{:.{}f}{}", figure, style.decimals, style.unit);
}

std::string Estimate::differenceText() const {
    const int decimals = styleOf(*this).decimals;
    const auto signedText = [&](double figure) {
        return decimals < 0 ? std::format("{:+.3g}", figure) : std::format("{:+.{}f}", figure, decimals);
    };
    if (!std::isfinite(value - reference)) return "";
    return signedText(value - reference) +
           (interval ? std::format(" ({} to {})", signedText(interval->low), signedText(interval->high))
                     : " (one sample)");
}

void PairedMean::add(double reference, double value, double parts) {
    if (parts == 0) return;
    const double difference = value - reference;
    samples_ += 1;
    parts_ += parts;
    reference_ += reference;
    value_ += value;
    differences_ += difference;
    squares_ += difference * difference;
    products_ += difference * parts;
    squaredParts_ += parts * parts;
}

double PairedMean::variance() const {
    const double mean = differences_ / parts_;
    return std::max(squares_ - 2 * mean * products_ + mean * mean * squaredParts_, 0.0) * samples_ / (samples_ - 1) /
           (parts_ * parts_);
}

Estimate PairedMean::estimate(std::string name, Interval bounds) const {
    Estimate made{std::move(name), reference_ / parts_, value_ / parts_};
    if (samples_ < 2 || !std::isfinite(differences_)) return made;
    const double reach = studentT(samples_ - 1) * std::sqrt(variance());
    made.interval = {std::max(made.value - reach, bounds.low) - made.reference,
                     std::min(made.value + reach, bounds.high) - made.reference};
    return made;
}

Estimate PairedMean::share(std::string name) const {
    const double share = value_ / parts_;
    Estimate made{std::move(name), 100, 100 * share};
    if (samples_ < 2) return made;
    const double spread = share * (1 - share);
    const double n = parts_ > samples_ && variance() * parts_ > spread && spread > 0 ? spread / variance() : parts_;
    const double reach = kZ * std::sqrt(spread / n + kZ * kZ / (4 * n * n));
    const auto bound = [&](double side) {
        return 100 * (share + kZ * kZ / (2 * n) + side * reach) / (1 + kZ * kZ / n);
    };
    made.interval = {std::min(bound(-1), made.value) - 100, std::clamp(bound(1), made.value, 100.0) - 100};
    return made;
}

void PairedShare::add(bool isRightInReference, bool isRight) {
    ++samples_;
    rightInReference_ += isRightInReference ? 1 : 0;
    lost_ += isRightInReference && !isRight ? 1 : 0;
    gained_ += !isRightInReference && isRight ? 1 : 0;
}

Estimate PairedShare::estimate(std::string name) const {
    const auto n = static_cast<double>(samples_);
    const double gained = static_cast<double>(gained_ + 1) / (n + 2);
    const double lost = static_cast<double>(lost_ + 1) / (n + 2);
    const double reach = kZ * std::sqrt((gained + lost - (gained - lost) * (gained - lost)) / (n + 2));
    return {std::move(name), 100 * static_cast<double>(rightInReference_) / n,
            100 * static_cast<double>(rightInReference_ + gained_ - lost_) / n,
            Interval{100 * std::max(gained - lost - reach, -1.0), 100 * std::min(gained - lost + reach, 1.0)}};
}

}  // namespace ql
