#include "kernels/statistics.h"

#include <cfloat>

namespace ql {
namespace {

/// The value at which key `key` starts.
double edge(uint32_t key) {
    const bool negative = key < kBinKeys / 2;
    const uint32_t bits = (negative ? kBinKeys / 2 - key : key - kBinKeys / 2) << kBinShift;
    const auto magnitude = std::bit_cast<float>(bits);
    return (negative ? -1 : 1) * (std::isinf(magnitude) ? 0x1p128 : magnitude);
}

/// In place: after a few feeds, nearly every key is there already.
void mergeBins(std::vector<Bin>& bins, const std::vector<Bin>& other) {
    std::vector<Bin> missing;
    auto at = bins.begin();
    for (const Bin& bin : other) {
        while (at != bins.end() && at->key < bin.key) ++at;
        if (at != bins.end() && at->key == bin.key) {
            at++->count += bin.count;
        } else {
            missing.push_back(bin);
        }
    }
    const auto middle = bins.insert(bins.end(), missing.begin(), missing.end());
    std::ranges::inplace_merge(bins, middle, {}, &Bin::key);
}

}  // namespace

double Bin::lower() const { return edge(key); }
double Bin::upper() const { return edge(key + 1); }

void Statistics::merge(const Statistics& other) {
    if (other.count > 0) {
        const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
        const double shift = other.mean - mean;
        squares += other.squares + shift * static_cast<double>(count) * shift * share;
        mean += shift * share;
        min = std::min(min, other.min);
        max = std::max(max, other.max);
    }
    count += other.count;
    zeros += other.zeros;
    nans += other.nans;
    infs += other.infs;
    if (!other.bins.empty()) mergeBins(bins, other.bins);
}

void ChannelRanges::merge(const ChannelRanges& other) {
    for (size_t channel = 0; channel < min.size(); ++channel) {
        min[channel] = std::min(min[channel], other.min[channel]);
        max[channel] = std::max(max[channel], other.max[channel]);
    }
}

Statistics reference::summarize(std::span<const double> values) {
    Statistics result;
    std::vector<uint32_t> keys;
    for (const double value : values) {
        if (!std::isfinite(value)) {
            ++(std::isnan(value) ? result.nans : result.infs);
            continue;
        }
        ++result.count;
        result.mean += value;
        result.min = std::min(result.min, value);
        result.max = std::max(result.max, value);
        if (value == 0) {
            ++result.zeros;
        } else {
            keys.push_back(binKey(static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX))));
        }
    }
    if (result.count > 0) result.mean /= static_cast<double>(result.count);
    for (const double value : values)
        if (std::isfinite(value)) result.squares += (value - result.mean) * (value - result.mean);
    std::ranges::sort(keys);
    for (const uint32_t key : keys) {
        if (result.bins.empty() || result.bins.back().key != key) result.bins.push_back({key, 0});
        ++result.bins.back().count;
    }
    return result;
}

}  // namespace ql
