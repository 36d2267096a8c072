#include "kernels/cpu/integer_tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/integer_tile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<int16_t> kShorts;
using Sums = hn::Vec<hn::ScalableTag<int32_t>>;
using Pairs = hn::Vec<hn::ScalableTag<int16_t>>;

template <class T>
void centre(const T* from, int zero, int64_t count, int16_t* to) {
    const auto lanes = static_cast<int64_t>(hn::Lanes(kShorts));
    const Pairs offset = hn::Set(kShorts, static_cast<int16_t>(zero));
    const hn::Rebind<T, decltype(kShorts)> bytes;
    const auto convert = [&](int64_t i) HWY_ATTR {
        hn::StoreU(hn::Sub(hn::PromoteTo(kShorts, hn::LoadU(bytes, from + i)), offset), kShorts, to + i);
    };
    if (count < lanes) {
        for (int64_t i = 0; i < count; ++i) to[i] = static_cast<int16_t>(from[i] - zero);
        return;
    }
    for (int64_t i = 0; i + lanes < count; i += lanes) convert(i);
    convert(count - lanes);
}

template <bool InBytes>
HWY_INLINE Sums dot(Sums x, Sums w) {
    if constexpr (InBytes) {
        const Pairs sums = hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(hn::ScalableTag<uint8_t>(), x),
                                                      hn::BitCast(hn::ScalableTag<int8_t>(), w));
        return hn::WidenMulPairwiseAdd(kInts, sums, hn::Set(kShorts, 1));
    } else {
        return hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, x), hn::BitCast(kShorts, w));
    }
}

/// kTileRows rows by two vectors: twelve sums and their operands fill AVX2's sixteen registers.
template <bool InBytes>
HWY_NOINLINE void sumTile(const int32_t* rows, const int32_t* panel, int64_t words, int xZero, int32_t* sums) {
    const size_t lanes = hn::Lanes(kInts);
    const auto start = [&](size_t half) HWY_ATTR {
        return hn::Mul(hn::Load(kInts, panel + (2 * words + half) * lanes), hn::Set(kInts, -xZero));
    };
    // clang-format off
    Sums a0 = start(0), b0 = a0, c0 = a0, d0 = a0, e0 = a0, f0 = a0;
    Sums a1 = start(1), b1 = a1, c1 = a1, d1 = a1, e1 = a1, f1 = a1;
    // clang-format on
    for (const int32_t* const end = rows + words; rows != end; ++rows, panel += 2 * lanes) {
        const auto accumulate = [&](int64_t row, Sums& left, Sums& right) HWY_ATTR {
            const Sums x = hn::Set(kInts, rows[row * words]);
            left = hn::Add(left, dot<InBytes>(x, hn::Load(kInts, panel)));
            right = hn::Add(right, dot<InBytes>(x, hn::Load(kInts, panel + lanes)));
        };
        accumulate(0, a0, a1);
        accumulate(1, b0, b1);
        accumulate(2, c0, c1);
        accumulate(3, d0, d1);
        accumulate(4, e0, e1);
        accumulate(5, f0, f1);
    }
    const auto put = [&](auto... vectors) HWY_ATTR { ((hn::Store(vectors, kInts, sums), sums += lanes), ...); };
    put(a0, a1, b0, b1, c0, c1, d0, d1, e0, e1, f0, f1);
}

/// Stores a row's two vectors, or the first `count` of their values.
template <class T, class V>
HWY_INLINE void storeRow(V left, V right, size_t count, T* out) {
    const hn::ScalableTag<T> tag;
    const size_t lanes = hn::Lanes(tag);
    if (count == 2 * lanes) {
        hn::StoreU(left, tag, out);
        hn::StoreU(right, tag, out + lanes);
    } else {
        hn::StoreN(left, tag, out, count);
        if (count > lanes) hn::StoreN(right, tag, out + lanes, count - lanes);
    }
}

template <class T>
void multiplyAs(const PanelTask& task, const Operands& operands) {
    const size_t lanes = hn::Lanes(kInts);
    const auto count = static_cast<size_t>(task.columns);
    HWY_ALIGN int32_t sums[kTileRows * 2 * hn::MaxLanes(kInts)];
    // A quantized result is computed in its own steps, and kept where the conversion to int32 cannot overflow.
    const float inverse = sizeof(T) == 1 ? 1 / operands.resultScale : 1;
    const auto limit = [&](float value) HWY_ATTR {
        return splat(sizeof(T) == 1 ? std::clamp(value * inverse, -512.0F, 512.0F) : value);
    };
    const auto factors = [&](const float* values, size_t half) HWY_ATTR {
        return values == nullptr || count <= half * lanes
                   ? splat(0)
                   : hn::Mul(hn::LoadN(kF, values + half * lanes, count - half * lanes), splat(inverse));
    };
    const Vec low = limit(inverse < 0 ? operands.high : operands.low);
    const Vec high = limit(inverse < 0 ? operands.low : operands.high);
    const Vec leftScale = factors(task.scales, 0);
    const Vec rightScale = factors(task.scales, 1);
    const Vec leftBias = factors(task.bias, 0);
    const Vec rightBias = factors(task.bias, 1);
    const Pairs zero = hn::Set(kShorts, static_cast<int16_t>(operands.resultZero));
    const int64_t pitch = task.resultPitch;
    T* out = static_cast<T*>(task.result);
    for (int64_t row = 0; row < task.rowCount; row += kTileRows) {
        (task.inBytes ? sumTile<true> : sumTile<false>)(task.rows + row * task.words, task.panel, task.words,
                                                        task.inBytes ? operands.xZero : 0, sums);
        const int32_t* const end = sums + std::min(kTileRows, task.rowCount - row) * 2 * lanes;
        for (const int32_t* sum = sums; sum != end; sum += 2 * lanes, out += pitch) {
            const Vec left = hn::MulAdd(hn::ConvertTo(kF, hn::Load(kInts, sum)), leftScale, leftBias);
            const Vec right = hn::MulAdd(hn::ConvertTo(kF, hn::Load(kInts, sum + lanes)), rightScale, rightBias);
            if constexpr (std::is_same_v<T, int32_t>) {
                storeRow(hn::Load(kInts, sum), hn::Load(kInts, sum + lanes), count, out);
            } else if constexpr (std::is_same_v<T, float>) {
                storeRow(clip(left, low, high), clip(right, low, high), count, out);
            } else {
                const auto level = [&](Vec real) HWY_ATTR {
                    return hn::ConvertInRangeTo(kInts, hn::Round(hn::Min(hn::Max(real, low), high)));
                };
                const hn::Rebind<T, decltype(kShorts)> bytes;
                const auto levels =
                    hn::DemoteTo(bytes, hn::Add(hn::OrderedDemote2To(kShorts, level(left), level(right)), zero));
                count == 2 * lanes ? hn::StoreU(levels, bytes, out) : hn::StoreN(levels, bytes, out, count);
            }
        }
    }
}

}  // namespace

int64_t panelWidth() { return 2 * static_cast<int64_t>(hn::Lanes(kInts)); }

void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to) {
    if (type == DType::Int8) return centre(static_cast<const int8_t*>(from), zero, count, to);
    centre(static_cast<const uint8_t*>(from), zero, count, to);
}

void multiplyPanel(const PanelTask& task, const Operands& operands) {
    switch (operands.result) {
        case DType::Int8: return multiplyAs<int8_t>(task, operands);
        case DType::UInt8: return multiplyAs<uint8_t>(task, operands);
        case DType::Int32: return multiplyAs<int32_t>(task, operands);
        default: return multiplyAs<float>(task, operands);
    }
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {

HWY_EXPORT(panelWidth);
HWY_EXPORT(centreBytes);
HWY_EXPORT(multiplyPanel);

int64_t panelWidth() { return HWY_DYNAMIC_DISPATCH(panelWidth)(); }

void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to) {
    HWY_DYNAMIC_DISPATCH(centreBytes)(from, type, zero, count, to);
}

void multiplyPanel(const PanelTask& task, const Operands& operands) {
    HWY_DYNAMIC_DISPATCH(multiplyPanel)(task, operands);
}

}  // namespace ql::cpu
#endif
