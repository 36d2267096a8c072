#include "kernels/statistics.h"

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
constexpr int64_t kWholeVectors = 64;  // floats; a multiple of the widest vector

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

/// `count` is a multiple of kWholeVectors. Fills all of `result` but its bins, which go to `counts`. False, having
/// counted nothing, where float32 sums would not do: NaN, infinities, or squares that overflow or vanish.
bool summarizeChunk(const float* x, int64_t count, Counts& counts, Statistics& result) {
    const auto lanes = static_cast<int64_t>(hn::Lanes(kF));
    Vec lows = splat(x[0]);
    Vec highs = lows;
    Vec sums = splat(0);
    for (int64_t i = 0; i < count; i += lanes) {
        const Vec v = hn::LoadU(kF, x + i);
        lows = hn::Min(lows, v);
        highs = hn::Max(highs, v);
        sums = hn::Add(sums, v);
    }
    const float min = hn::ReduceMin(kF, lows);
    const float max = hn::ReduceMax(kF, highs);
    const float magnitude = std::max(-min, max);
    const float rough = hn::ReduceSum(kF, sums) / static_cast<float>(count);
    if (!std::isfinite(rough) || magnitude > 1e15F || (magnitude != 0 && magnitude < 1e-10F)) return false;

    // Zeros are squeezed out first: after a Relu, half of all increments would wait on that one counter.
    const hn::RebindToUnsigned<Floats> u;
    HWY_ALIGN uint32_t leading[kChunk + hn::MaxLanes(kF)];
    size_t used = 0;
    auto least = hn::Set(u, UINT32_MAX);
    Vec drifts = splat(0);
    Vec squares = splat(0);
    for (int64_t i = 0; i < count; i += lanes) {
        const Vec v = hn::LoadU(kF, x + i);
        const Vec distance = hn::Sub(v, splat(rough));
        drifts = hn::Add(drifts, distance);
        squares = hn::MulAdd(distance, distance, squares);
        const auto bits = hn::BitCast(u, v);
        const auto size = hn::ShiftLeft<1>(bits);
        least = hn::Min(least, hn::Sub(size, hn::Set(u, 1)));  // zero wraps to the greatest
        // Not CompressStore: AMD's AVX-512 compresses into memory far more slowly than into a register.
        const auto isNonZero = hn::Ne(size, hn::Zero(u));
        hn::StoreU(hn::Compress(hn::ShiftRight<kBinShift>(bits), isNonZero), u, leading + used);
        used += hn::CountTrue(u, isNonZero);
    }
    const double drift = hn::ReduceSum(kF, drifts);
    uint32_t* byBits = counts.byBits.data();
#pragma GCC unroll 4
    for (size_t i = 0; i < used; ++i) ++byBits[leading[i]];
    counts.least = std::min(counts.least, hn::ReduceMin(u, least) >> (kBinShift + 1));
    counts.greatest = std::max(counts.greatest, std::bit_cast<uint32_t>(std::abs(magnitude)) >> kBinShift);

    result.count = count;
    result.zeros = count - used;
    result.min = min;
    result.max = max;
    result.mean = rough + drift / static_cast<double>(count);
    result.squares = std::max(0.0, hn::ReduceSum(kF, squares) - drift * drift / static_cast<double>(count));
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

/// The statistics of any values, even NaN and infinite ones, summed in float64.
Statistics summarizeSlowly(std::span<const float> values, Counts& counts) {
    Statistics result;
    for (const float value : values) {
        if (!std::isfinite(value)) {
            ++(std::isnan(value) ? result.nans : result.infs);
            continue;
        }
        ++result.count;
        result.mean += value;
        result.min = std::min<double>(result.min, value);
        result.max = std::max<double>(result.max, value);
        result.zeros += value == 0 ? 1 : 0;
        if (value == 0) continue;
        const uint32_t bits = std::bit_cast<uint32_t>(value) >> kBinShift;
        ++counts.byBits[bits];
        counts.least = std::min(counts.least, bits % (kBinKeys / 2));
        counts.greatest = std::max(counts.greatest, bits % (kBinKeys / 2));
    }
    result.mean /= static_cast<double>(std::max<uint64_t>(result.count, 1));
    for (const float value : values)
        if (std::isfinite(value)) result.squares += (value - result.mean) * (value - result.mean);
    return result;
}

/// Empties the counters into bins.
std::vector<Bin> drain(std::span<Counts> all) {
    const uint32_t least = std::ranges::min_element(all, {}, &Counts::least)->least;
    const uint32_t greatest = std::ranges::max_element(all, {}, &Counts::greatest)->greatest;
    if (least > greatest) return {};
    const uint32_t length = greatest - least + 1;
    uint32_t* total = all[0].byBits.data();
    size_t occupied = 0;
    for (const uint32_t start : {least, least + kBinKeys / 2}) {
        for (Counts& counts : all.subspan(1)) {
            uint32_t* part = counts.byBits.data() + start;
            std::transform(part, part + length, total + start, total + start, std::plus());
            std::fill_n(part, length, 0);
        }
        occupied += length - std::count(total + start, total + start + length, 0U);
    }
    std::vector<Bin> bins(occupied + 1);
    Bin* next = bins.data();
    const auto take = [&](uint32_t bits) {  // with no branch, which a sparse tail would mislead
        *next = {binKeyOfBits(bits), std::exchange(total[bits], 0)};
        next += next->count != 0 ? 1 : 0;
    };
    for (uint32_t size = greatest + 1; size-- > least;) take(size + kBinKeys / 2);
    for (uint32_t size = least; size <= greatest; ++size) take(size);
    bins.pop_back();
    for (Counts& counts : all) std::tie(counts.least, counts.greatest) = std::pair(kBinKeys, 0);
    return bins;
}

/// All but the bins.
Statistics summarizeRange(std::span<const float> values, Counts& counts) {
    Statistics total;
    while (!values.empty()) {
        const int64_t whole = std::min(kChunk, std::ssize(values)) / kWholeVectors * kWholeVectors;
        const auto part = values.first(whole > 0 ? whole : values.size());
        Statistics chunk;
        if (whole == 0 || !HWY_DYNAMIC_DISPATCH(summarizeChunk)(part.data(), whole, counts, chunk))
            chunk = summarizeSlowly(part, counts);
        total.merge(chunk);
        values = values.subspan(part.size());
    }
    return total;
}

}  // namespace

Statistics summarize(const Tensor& x) {
    constexpr int64_t kWorthCounters = 64;
    constexpr int64_t kBeforeOverflow = int64_t{1} << 31;
    if (!fitsFloat32(x.type()) || x.size() < kWorthCounters)
        return reference::summarize(x.to(DType::Float64).span<const double>());
    const Tensor values = x.to(DType::Float32);
    const int64_t parts = std::clamp<int64_t>(x.size() / (8 * kChunk), 1, threadCount());
    thread_local std::vector<Counts> kept;
    kept.resize(std::max<size_t>(kept.size(), parts));
    const std::span counts = std::span(kept).first(parts);
    Statistics total;
    for (int64_t at = 0; at < x.size(); at += kBeforeOverflow) {
        const int64_t size = std::min(kBeforeOverflow, x.size() - at);
        std::vector<Statistics> results(
            parts);  // merged in order, so that the mean does not depend on which thread is first
        parallelFor(parts, 1, [&](int64_t first, int64_t last) {
            const auto startOf = [&](int64_t part) {
                return at + (part == parts ? size : size * part / parts / kChunk * kChunk);
            };
            for (int64_t part = first; part < last; ++part)
                results[part] = summarizeRange(
                    values.span<const float>().subspan(startOf(part), startOf(part + 1) - startOf(part)), counts[part]);
        });
        for (const Statistics& result : results) total.merge(result);
        if (at == 0) {
            total.bins = drain(counts);
        } else {
            total.merge({.bins = drain(counts)});
        }
    }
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
