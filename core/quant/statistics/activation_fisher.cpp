#include "core/quant/statistics/activation_fisher.h"

#include <bit>
#include <cmath>

#include <numeric>
#include "kernels/parallel.h"

namespace ql {
namespace {

constexpr int kMantissaShift = 20;  // leaves three bits of the mantissa, for 8 levels in each power of two
constexpr int kGreatestKey = 2039;  // of a finite float

int keyOf(float value) { return static_cast<int>((std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU) >> kMantissaShift); }

/// The sums over one level's values x, with their gradients g.
struct alignas(16) LevelSums {
    float squares = 0, gradients = 0, products = 0, count = 0;  // of g², g, g × |x| and 1
};

}  // namespace

void ActivationFisher::add(const Tensor& values, const Tensor& gradient, int64_t channels) {
    constexpr int kHeadroom = 48;  // levels above the first feed's greatest magnitude
    constexpr int64_t kParts = 4;  // a fixed number, so that the sums do not depend on the number of threads
    if (values.size() == 0) return;
    if (!base_) {
        const auto [low, high] = cpu::finiteRange(values);
        const auto magnitude = static_cast<float>(std::max(-low, high));
        base_ = std::clamp(keyOf(magnitude > 0 ? magnitude : 1) + kHeadroom, kLevels + 1, kGreatestKey) - kLevels;
        channels_.resize(channels);
    }
    const int base = *base_;
    const int64_t rows = values.size() / channels;
    std::vector<std::array<std::array<LevelSums, kLevels>, 2>> sums(kParts);
    std::vector<float> channelSums(kParts * channels);
    parallelFor(kParts, grainFor(values.size() / kParts), [&](int64_t first, int64_t last) {
        for (int64_t part = first; part < last; ++part)
            for (int64_t row = rows * part / kParts; row < rows * (part + 1) / kParts; ++row) {
                const float* x = values.data<float>() + row * channels;
                const float* g = gradient.data<float>() + row * channels;
                for (int64_t c = 0; c < channels; ++c) {
                    const float own = x[c] != 0 ? g[c] : 0;  // every quantizer keeps zeros exact
                    // Zeros add nothing. Spreading them over the levels keeps each from waiting for the one before.
                    const int level =
                        x[c] != 0 ? std::clamp(keyOf(x[c]) - base, 0, kLevels - 1) : static_cast<int>(c % 16);
                    LevelSums& into = sums[part][std::signbit(x[c]) ? 1 : 0][level];
                    into = {into.squares + own * own, into.gradients + own, into.products + own * std::abs(x[c]),
                            into.count + (x[c] != 0 ? 1.0F : 0.0F)};
                    channelSums[part * channels + c] += own * own;
                }
            }
    });
    if (std::ssize(channels_) != channels) channels_.clear();
    for (size_t i = 0; i < channelSums.size() && !channels_.empty(); ++i) channels_[i % channels] += channelSums[i];

    std::array<double, kLevels> signedProducts{};
    for (const size_t sign : {0, 1}) {
        double gradients = 0;
        double products = 0;
        int peak = 0;
        for (int level = kLevels; level-- > 0;) {
            for (const auto& part : sums) {
                const LevelSums& own = part[sign][level];
                weights_[sign][level] += own.squares;
                counts_[sign][level] += own.count;
                if (own.count > 0) peak = std::max(peak, level);
                gradients += own.gradients;
                products += own.products;
                signedProducts[level] += sign == 0 ? own.products : -own.products;
            }
            const double change = products - gradients * edge(level);
            clipping_[sign][level] += static_cast<float>(change * change);
            isFinite_ = isFinite_ && std::isfinite(clipping_[sign][level]) && std::isfinite(weights_[sign][level]);
        }
        Distribution::Sums& peaks = peaks_[sign];
        if (peak > 0) peaks = {peaks.count + 1, peaks.first + peak, peaks.second + peak * peak};
    }
    double change = 0;
    for (int level = 0; level < kLevels; ++level) {
        change += signedProducts[level];
        zeroing_[level + 1] += static_cast<float>(change * change);
    }
}

void ActivationFisher::scale(double factor) {
    for (const std::span<float> table : std::initializer_list<std::span<float>>{weights_[0], weights_[1], clipping_[0],
                                                                                clipping_[1], zeroing_, channels_})
        for (float& loss : table) loss = static_cast<float>(loss * factor);
}

double ActivationFisher::edge(int level) const {
    return std::bit_cast<float>(static_cast<uint32_t>(base_.value_or(0) + level) << kMantissaShift);
}

double ActivationFisher::interpolated(const ByLevel& table, double magnitude) const {
    const int level = keyOf(static_cast<float>(magnitude)) - base_.value_or(0);
    if (level < 0 || level >= kLevels) return table[std::clamp(level, 0, kLevels)];
    const double root = std::lerp(std::sqrt(table[level]), std::sqrt(table[level + 1]),
                                  (magnitude - edge(level)) / (edge(level + 1) - edge(level)));
    return root * root;
}

double ActivationFisher::roundingLoss(Range range, double step) const {
    double weight = 0;
    for (const size_t sign : {0, 1})
        for (int level = 0; level < kLevels; ++level) {
            const double inside =
                std::min(edge(level + 1), sign == 0 ? range.high : -range.low) - std::max(edge(level), step / 2);
            if (inside > 0) weight += weights_[sign][level] * inside / (edge(level + 1) - edge(level));
        }
    return weight * step * step / 12 + interpolated(zeroing_, step / 2);
}

double ActivationFisher::clippingLoss(Range range) const {
    return interpolated(clipping_[0], std::max(range.high, 0.0)) +
           interpolated(clipping_[1], std::max(-range.low, 0.0));
}

double ActivationFisher::relativeLoss(double fraction) const {
    double sum = 0;
    for (int level = 0; level < kLevels; ++level)
        sum += (weights_[0][level] + weights_[1][level]) * edge(level) * edge(level + 1);
    return sum * fraction;
}

void ActivationFisher::merge(const ActivationFisher& other) {
    const auto add = [](auto& sums, const auto& more) {
        std::ranges::transform(sums, more, sums.begin(), std::plus());
    };
    for (const size_t sign : {0, 1}) {
        add(weights_[sign], other.weights_[sign]);
        add(clipping_[sign], other.clipping_[sign]);
    }
    add(zeroing_, other.zeroing_);
    if (channels_.size() == other.channels_.size()) add(channels_, other.channels_);
}

// A value's own gradient says too little about moving it far. Behind a Relu or a Sigmoid it is zero, although the value
// that it is clipped to may count. And the few largest values have gradients that are mostly chance.
ActivationFisher::ByLevel ActivationFisher::clippingAlongPath(size_t sign, const Statistics& statistics) const {
    constexpr double kLeastCount = 64;  // of the values over which a level's gradient is averaged
    // Where few values have a gradient at all, a level may show none by chance. So it fades no faster than this.
    constexpr float kFastestFall = 0.7F;
    const Distribution all(statistics);
    const double ownCount = std::accumulate(counts_[0].begin(), counts_[0].end(), 0.0) +
                            std::accumulate(counts_[1].begin(), counts_[1].end(), 0.0);
    const double share = ownCount / std::max(all.between(-HUGE_VAL, HUGE_VAL).count, 1.0);
    ByLevel sizes{};  // the root mean square of the gradient in each level
    for (int level = 0; level < kLevels; ++level) {
        double weight = 0;
        double count = 0;
        for (int other = level; other >= 0 && count < kLeastCount; --other) {
            weight += weights_[sign][other];
            count += counts_[sign][other];
        }
        sizes[level] = std::max(static_cast<float>(std::sqrt(weight / std::max(count, 1.0))),
                                level > 0 ? kFastestFall * sizes[level - 1] : 0);
    }
    ByLevel losses{};
    // The sums over the values beyond the current edge, of 1, of their path's integral of the gradient, and of its
    // square.
    Distribution::Sums beyond;
    for (int level = kLevels; level-- > 0;) {
        const double step = sizes[level] * (edge(level + 1) - edge(level));
        const double own =
            share *
            (sign == 0 ? all.between(edge(level), edge(level + 1)) : all.between(-edge(level + 1), -edge(level))).count;
        beyond = {beyond.count + own, beyond.first + step * (beyond.count + own / 2),
                  beyond.squaresAround(-step) + own * step * step / 3};
        losses[level] = static_cast<float>(beyond.second);
    }
    return losses;
}

Range ActivationFisher::bestRange(const Statistics& statistics, size_t feeds, bool symmetric) const {
    const std::array paths{clippingAlongPath(0, statistics), clippingAlongPath(1, statistics)};
    const Range seen = chooseRange(statistics, {Method::MinMax});
    // New samples reach further than these, the more so the fewer these are and the more their extremes vary. An end
    // that every feed reaches, such as a picture's white, needs no room.
    std::array<double, 2> rooms{1, 1};
    for (const size_t sign : {0, 1}) {
        constexpr double kMostOctaves = 0.5;  // of deviation; more comes from feeds that are far below the others
        const Distribution::Sums& peaks = peaks_[sign];
        if (peaks.count == 0) continue;
        const double octaves = std::sqrt(peaks.squaresAround(peaks.first / peaks.count) / peaks.count) / 8;
        rooms[sign] = std::exp2(2 * std::min(octaves, kMostOctaves) / std::sqrt(static_cast<double>(feeds)));
    }
    const auto errorOf = [&](Range range) {
        double clipping = 0;
        for (const size_t sign : {0, 1}) {
            const double end = (sign == 0 ? range.high : -range.low) / rooms[sign];
            if (end < (sign == 0 ? seen.high : -seen.low))
                clipping += std::max(interpolated(clipping_[sign], end), interpolated(paths[sign], end));
        }
        return RangeError{clipping + roundingLoss(range, (range.high - range.low) / (symmetric ? 254 : 255)), clipping};
    };
    const Range whole{seen.low * rooms[1], seen.high * rooms[0]};
    const Range best = leastCostlyRange(whole, symmetric, errorOf);
    return {std::max(best.low, whole.low), std::min(best.high, whole.high)};
}

double ActivationFisher::weightAfter(const Tensor& scales) const {
    const std::vector<float> factors = scales.valid() ? scales.values<float>() : std::vector<float>();
    double sum = 0;
    for (size_t c = 0; c < channels_.size(); ++c)
        sum += channels_[c] * (factors.size() == channels_.size() ? factors[c] * factors[c] : 1);
    return sum;
}

double ActivationFisher::lossOf(const Quantizer& quantizer, const Statistics& smoothed, const Tensor& scales) const {
    // Smoothing reorders the values, so only the mean gradient can weigh their histogram.
    return weightAfter(scales) * squaredErrorOf(smoothed, quantizer) /
           static_cast<double>(std::max<uint64_t>(smoothed.count - smoothed.zeros, 1));
}

double ActivationFisher::lossOf(const Quantizer& quantizer) const {
    return clippingLoss(quantizer.span()) + (isInteger(quantizer.type) ? roundingLoss(quantizer.span(), quantizer.scale)
                                                                       : relativeLoss(relativeNoiseOf(quantizer.type)));
}

}  // namespace ql
