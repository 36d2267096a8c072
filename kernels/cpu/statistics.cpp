#include "kernels/statistics.h"

#include <map>
#include <mutex>

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/statistics.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

#ifndef QL_STATISTICS_COUNTS
#define QL_STATISTICS_COUNTS
namespace ql::cpu {

constexpr int64_t kChunk = 2048;

/// One thread's counters, by leading bits. Only those between the two magnitudes are in use.
struct Counts {
    std::vector<uint32_t> byBits = std::vector<uint32_t>(kBinKeys);
    uint32_t least = kBinKeys;
    uint32_t greatest = 0;
};

}  // namespace ql::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE float leastOf(const float* x, int64_t count, auto function) {
    return hn::ReduceMin(
        kF, foldVectors(x, count, HUGE_VALF, function, [](Vec a, Vec b) HWY_ATTR { return hn::Min(a, b); }));
}

HWY_INLINE Vec finiteOr(Vec x, float other) { return hn::IfThenElse(hn::IsFinite(x), x, splat(other)); }

}  // namespace

/// Fills all of `result` but its bins, which go to `counts`. False, having counted nothing, where float32 sums would
/// not do: NaN, infinities, or squares that overflow or vanish.
bool summarizeChunk(const float* x, int64_t count, Counts& counts, Statistics& result) {
    const float min = leastOf(x, count, [](Vec v) HWY_ATTR { return v; });
    const float max = -leastOf(x, count, [](Vec v) HWY_ATTR { return hn::Neg(v); });
    const float magnitude = std::max(-min, max);
    const float rough = sumOf(x, count) / static_cast<float>(count);
    if (!std::isfinite(rough) || magnitude > 1e15F || (magnitude != 0 && magnitude < 1e-10F)) return false;
    const double drift = sumOf(x, count, [rough](Vec v) HWY_ATTR { return hn::Sub(v, splat(rough)); });

    // Zeros are squeezed out first: after a Relu, half of all increments would wait on that one counter.
    const hn::RebindToUnsigned<Floats> u;
    HWY_ALIGN uint32_t leading[kChunk + hn::MaxLanes(kF)];
    size_t used = 0;
    auto least = hn::Set(u, UINT32_MAX);
    forEachVector(count, [&](auto load, auto) HWY_ATTR {
        const auto bits = hn::BitCast(u, load(kF, x));
        const auto size = hn::ShiftLeft<1>(bits);
        least = hn::Min(least, hn::Sub(size, hn::Set(u, 1)));  // zero wraps to the greatest
        used += hn::CompressStore(hn::ShiftRight<kBinShift>(bits), hn::Ne(size, hn::Zero(u)), u, leading + used);
    });
    uint32_t* byBits = counts.byBits.data();
    for (size_t i = 0; i < used; ++i) ++byBits[leading[i]];
    counts.least = std::min(counts.least, hn::ReduceMin(u, least) >> (kBinShift + 1));
    counts.greatest = std::max(counts.greatest, std::bit_cast<uint32_t>(std::abs(magnitude)) >> kBinShift);

    result.count = count;
    result.zeros = count - used;
    result.min = min;
    result.max = max;
    result.mean = rough + drift / static_cast<double>(count);
    result.squares = std::max(0.0, squaresAround(rough, x, count) - drift * drift / static_cast<double>(count));
    return true;
}

bool isAllFinite(const float* x, int64_t count) {
    return sumOf(x, count, [](Vec v) HWY_ATTR { return hn::Sub(v, v); }) == 0;
}

/// x is [rows, channels, inner].
void widenRanges(const float* x, int64_t rows, int64_t channels, int64_t inner, float* min, float* max) {
    for (int64_t row = 0; row < rows && inner == 1; ++row, x += channels) {
        forEachVector(channels, [&](auto load, auto store) HWY_ATTR {
            const Vec value = load(kF, x);
            store(hn::Min(load(kF, min), finiteOr(value, HUGE_VALF)), kF, min);
            store(hn::Max(load(kF, max), finiteOr(value, -HUGE_VALF)), kF, max);
        });
    }
    for (int64_t i = 0; i < rows * channels && inner > 1; ++i, x += inner) {
        const int64_t channel = i % channels;
        min[channel] = std::min(min[channel], leastOf(x, inner, [](Vec v) HWY_ATTR { return finiteOr(v, HUGE_VALF); }));
        max[channel] =
            std::max(max[channel], -leastOf(x, inner, [](Vec v) HWY_ATTR { return finiteOr(hn::Neg(v), HUGE_VALF); }));
    }
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {
namespace {

HWY_EXPORT(summarizeChunk);
HWY_EXPORT(widenRanges);
HWY_EXPORT(isAllFinite);

/// Empties the counters into bins.
std::vector<Bin> drain(Counts& counts) {
    std::vector<Bin> bins;
    const auto take = [&](uint32_t bits) {
        if (counts.byBits[bits] != 0) bins.push_back({binKeyOfBits(bits), std::exchange(counts.byBits[bits], 0)});
    };
    for (uint32_t size = counts.greatest + 1; size-- > counts.least;) take(size + kBinKeys / 2);
    for (uint32_t size = counts.least; size <= counts.greatest; ++size) take(size);
    counts.least = kBinKeys;
    counts.greatest = 0;
    return bins;
}

Statistics summarizeRange(const float* x, int64_t first, int64_t last) {
    constexpr int64_t kWorthCounters = 64;
    constexpr int64_t kBeforeOverflow = int64_t{1} << 31;
    thread_local Counts counts;
    Statistics total;
    for (int64_t at = first; at < last; at += kChunk) {
        const int64_t count = std::min(kChunk, last - at);
        Statistics chunk;
        if (last - first < kWorthCounters || !HWY_DYNAMIC_DISPATCH(summarizeChunk)(x + at, count, counts, chunk))
            chunk = reference::summarize(std::vector<double>(x + at, x + at + count));
        if (at + count == last || (at + count - first) % kBeforeOverflow == 0) total.merge({.bins = drain(counts)});
        total.merge(chunk);
    }
    return total;
}

}  // namespace

Statistics summarize(const Tensor& x) {
    if (!fitsFloat32(x.type())) return reference::summarize(x.to(DType::Float64).span<const double>());
    const Tensor values = x.to(DType::Float32);
    std::mutex mutex;
    std::map<int64_t, Statistics> parts;  // merged in order, so that the mean does not depend on which thread is first
    parallelFor(x.size(), 8 * kChunk, [&](int64_t first, int64_t last) {
        Statistics part = summarizeRange(values.data<float>(), first, last);
        const std::scoped_lock lock(mutex);
        parts.emplace(first, std::move(part));
    });
    Statistics total;
    for (const auto& [first, part] : parts) total.merge(part);
    return total;
}

ChannelRanges channelRanges(const Tensor& x, size_t axis) {
    const int64_t channels = x.shape()[axis];
    ChannelRanges ranges{std::vector(channels, HUGE_VALF), std::vector(channels, -HUGE_VALF)};
    if (x.size() == 0) return ranges;
    const Tensor values = x.to(DType::Float32);
    const int64_t inner = x.strides()[axis];
    std::mutex mutex;
    parallelFor(x.size() / (channels * inner), grainFor(channels * inner / 2), [&](int64_t first, int64_t last) {
        std::vector min(channels, HUGE_VALF);
        std::vector max(channels, -HUGE_VALF);
        HWY_DYNAMIC_DISPATCH(widenRanges)(values.data<float>() + first * channels * inner, last - first, channels,
                                          inner, min.data(), max.data());
        const std::scoped_lock lock(mutex);
        ranges.merge({std::move(min), std::move(max)});
    });
    return ranges;
}

bool isAllFinite(const Tensor& x) { return HWY_DYNAMIC_DISPATCH(isAllFinite)(x.data<float>(), x.size()); }

std::pair<float, float> finiteRange(const Tensor& x) {
    const Tensor values = x.to(DType::Float32);
    float min = HUGE_VALF;
    float max = -HUGE_VALF;
    HWY_DYNAMIC_DISPATCH(widenRanges)(values.data<float>(), 1, 1, x.size(), &min, &max);
    return {min, max};
}

}  // namespace ql::cpu
#endif
