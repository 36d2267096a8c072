#include "core/quant/statistics/ranges.h"

#include <limits>

#include "core/quant/statistics/distribution.h"
#include "kernels/float8.h"

namespace ql {
namespace {

double clippingError(const Distribution& values, Range range) {
    return values.between(-HUGE_VAL, range.low).squaresAround(range.low) +
           values.between(range.high, HUGE_VAL).squaresAround(range.high);
}

/// Estimates the total squared error of clipping and rounding. A value that rounds to zero contributes its own square,
/// and any other value within the range step² / 12.
double squaredError(const Distribution& values, Range range, double step) {
    const Range dead{std::max(range.low, -step / 2), std::min(range.high, step / 2)};
    const Distribution::Sums toZero = values.between(dead.low, dead.high);
    return clippingError(values, range) + toZero.second +
           (values.between(range.low, range.high).count - toZero.count) * step * step / 12;
}

Range leastErrorRange(const Distribution& values, Range whole, bool symmetric, double clippingWeight) {
    return leastCostlyRange(whole, symmetric, [&](Range range) {
        const double clipping = clippingError(values, range);
        const double step = (range.high - range.low) / (symmetric ? 254 : 255);
        return RangeError{squaredError(values, range, step) + (clippingWeight - 1) * clipping,
                          clippingWeight * clipping};
    });
}

/// Entropy calibration: returns the limit on |x| that minimizes the Kullback-Leibler divergence between a histogram of
/// 2048 bins and its quantization to 128 levels. Zeros are left out, since every limit represents them exactly.
double entropyLimit(const Distribution& values, double magnitude) {
    constexpr int kBins = 2048;
    constexpr int kLevels = 128;
    std::vector<double> counts(kBins + 1);  // this and the next two are prefix sums over the bins
    std::vector<double> occupied(kBins + 1);
    std::vector<double> entropies(kBins + 1);
    const auto xLogX = [](double x) { return x > 0 ? x * std::log(x) : 0; };
    for (int bin = 1; bin <= kBins; ++bin) {
        const double edge = bin == kBins ? HUGE_VAL : magnitude * bin / kBins;
        counts[bin] = std::round(values.between(-edge, edge).count);
        occupied[bin] = occupied[bin - 1] + (counts[bin] > counts[bin - 1] ? 1 : 0);
        entropies[bin] = entropies[bin - 1] + xLogX(counts[bin] - counts[bin - 1]);
    }
    const double total = counts[kBins];
    int best = kBins;
    double least = HUGE_VAL;
    for (int kept = kBins; kept >= kLevels; kept -= 8) {
        // The last kept bin takes the clipped values too. Each level spreads evenly over its occupied bins.
        double divergence = entropies[kept - 1] + xLogX(total - counts[kept - 1]);
        for (int level = 0; level < kLevels; ++level) {
            const int first = level * kept / kLevels;
            const int last = (level + 1) * kept / kLevels;
            const double own = counts[last] - counts[first];
            const double mass = (last == kept ? total : counts[last]) - counts[first];
            if (mass > 0) divergence -= own > 0 ? mass * std::log(own / (occupied[last] - occupied[first])) : -HUGE_VAL;
        }
        divergence = divergence / total + std::log(counts[kept] / total);
        if (divergence < least) {
            least = divergence;
            best = kept;
        }
    }
    return magnitude * best / kBins;
}

std::pair<double, double> levelsOf(DType type) {
    return isInteger(type) ? integerLimits(type) : std::pair<double, double>(-kFloat8Max, kFloat8Max);
}

}  // namespace

Range leastCostlyRange(Range whole, bool symmetric, const std::function<RangeError(Range)>& errorOf) {
    if (symmetric) whole = {-std::max(-whole.low, whole.high), std::max(-whole.low, whole.high)};
    Range best = whole;
    double least = errorOf(best).total;
    for (int round = 0; round < (symmetric ? 1 : 4); ++round) {
        double Range::* const end = round % 2 == 0 ? &Range::high : &Range::low;
        Range candidate = best;
        for (int step = 0; step < 700 && whole.*end != 0; ++step) {
            candidate.*end = whole.*end * std::pow(0.99, step);
            if (symmetric) candidate.low = -candidate.high;
            if (const RangeError error = errorOf(candidate); error.total < least) {
                least = error.total;
                best = candidate;
            } else if (error.clipping > 2 * least) {
                break;  // a narrower range only clips more
            }
        }
    }
    return best;
}

Range chooseRange(const Statistics& statistics, const Calibration& calibration, bool symmetric) {
    if (statistics.bins.empty()) return {};
    const Range whole{std::min(statistics.min, 0.0), std::max(statistics.max, 0.0)};
    if (calibration.method == Method::MinMax) return whole;
    const Distribution values(statistics);
    Range range;
    if (calibration.method == Method::Percentile) {
        range = {values.quantile(1 - calibration.percentile / 100), values.quantile(calibration.percentile / 100)};
    } else if (calibration.method == Method::Entropy) {
        range.high = entropyLimit(values, statistics.magnitude());
        range.low = -range.high;
    } else {
        range = leastErrorRange(values, whole, symmetric, calibration.clippingWeight);
    }
    range = {std::clamp(range.low, whole.low, 0.0), std::clamp(range.high, 0.0, whole.high)};
    return range.low < range.high ? range : whole;  // the range is empty if almost all values are zero
}

Range rangeWithHeadroom(const Statistics& statistics) {
    const Range seen = chooseRange(statistics, {Method::MinMax});
    return {2 * seen.low, 2 * seen.high};
}

Quantizer Quantizer::covering(Range range, bool symmetric, DType format) {
    const double low = std::min(range.low, 0.0);
    const double high = std::max(range.high, 0.0);
    // An all-zero tensor needs a scale too. A tiny one would make the int32 bias overflow, since the bias's scale is a
    // multiple of the input's.
    constexpr double kSmallest = 1e-30;
    constexpr double kOfZeros = 1.0 / 256;
    symmetric = symmetric || !isInteger(format);
    const DType type = symmetric ? format : format == DType::Int8 ? DType::UInt8 : DType::UInt16;
    const double greatest = levelsOf(type).second;
    const double step = (symmetric ? std::max(-low, high) : high - low) / greatest;
    const auto scale = static_cast<float>(
        step == 0 ? kOfZeros : std::clamp<double>(step, kSmallest, std::numeric_limits<float>::max()));
    return {type, scale, symmetric ? 0 : static_cast<int>(std::min(std::nearbyint(-low / scale), greatest))};
}

Range Quantizer::span() const {
    const auto [least, greatest] = levelsOf(type);
    return {(least - zero) * scale, (greatest - zero) * scale};
}

double relativeNoiseOf(DType type) {
    constexpr double kWithoutMantissa = 0.045;  // each bit of the mantissa quarters it
    return std::ldexp(kWithoutMantissa, -2 * (type == DType::Float16 ? 10 : type == DType::BFloat16 ? 7 : 3));
}

double squaredErrorOf(const Statistics& statistics, const Quantizer& quantizer) {
    if (statistics.bins.empty()) return 0;
    const Distribution values(statistics);
    if (isInteger(quantizer.type)) return squaredError(values, quantizer.span(), quantizer.scale);
    return squaredError(values, quantizer.span(), quantizer.scale / 512) +
           relativeNoiseOf(quantizer.type) * values.between(-HUGE_VAL, HUGE_VAL).second;
}

RangeCost costOf(const Statistics& statistics, const Quantizer& quantizer) {
    if (statistics.bins.empty()) return {0, HUGE_VAL};
    const Distribution values(statistics);
    const Range span = quantizer.span();
    const Distribution::Sums all = values.between(-HUGE_VAL, HUGE_VAL);
    const double half = quantizer.scale / 2.0;  // values within half a step of an end round to it anyway
    const double outside = all.count - values.between(span.low - half, span.high + half).count;
    const double noise = squaredErrorOf(statistics, quantizer);
    return {outside / static_cast<double>(statistics.count), 10 * std::log10(all.second / noise)};
}

}  // namespace ql
