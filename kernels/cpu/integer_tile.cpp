#include "kernels/cpu/integer_tile.h"

#include <cstring>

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

HWY_INLINE void accumulate(const int16_t* row, Pairs left, Pairs right, Sums& leftSums, Sums& rightSums) {
    int32_t pair = 0;
    std::memcpy(&pair, row, sizeof pair);
    const Pairs both = hn::BitCast(kShorts, hn::Set(kInts, pair));
    leftSums = hn::Add(leftSums, hn::WidenMulPairwiseAdd(kInts, both, left));
    rightSums = hn::Add(rightSums, hn::WidenMulPairwiseAdd(kInts, both, right));
}

/// kTileRows rows by two vectors: twelve sums, two weights, one pair and one product fill AVX2's sixteen registers.
HWY_NOINLINE void sumTile(const int16_t* rows, const int16_t* panel, int64_t depth, int32_t* sums) {
    const size_t lanes = hn::Lanes(kInts);
    // clang-format off
    Sums a0 = hn::Zero(kInts), a1 = a0, b0 = a0, b1 = a0, c0 = a0, c1 = a0;
    Sums d0 = a0, d1 = a0, e0 = a0, e1 = a0, f0 = a0, f1 = a0;
    // clang-format on
    for (const int16_t* const end = rows + depth; rows != end; rows += 2, panel += 4 * lanes) {
        const Pairs left = hn::Load(kShorts, panel);
        const Pairs right = hn::Load(kShorts, panel + 2 * lanes);
        accumulate(rows, left, right, a0, a1);
        accumulate(rows + depth, left, right, b0, b1);
        accumulate(rows + 2 * depth, left, right, c0, c1);
        accumulate(rows + 3 * depth, left, right, d0, d1);
        accumulate(rows + 4 * depth, left, right, e0, e1);
        accumulate(rows + 5 * depth, left, right, f0, f1);
    }
    const auto put = [&](auto... vectors) HWY_ATTR { ((hn::Store(vectors, kInts, sums), sums += lanes), ...); };
    put(a0, a1, b0, b1, c0, c1, d0, d1, e0, e1, f0, f1);
}

template <class T>
void multiplyAs(const PanelTask& task, const Operands& operands) {
    const auto lanes = static_cast<int64_t>(hn::Lanes(kInts));
    HWY_ALIGN int32_t sums[kTileRows * 2 * hn::MaxLanes(kInts)];
    const hn::Rebind<T, Floats> tag;
    Vec low = splat(operands.low);
    Vec high = splat(operands.high);
    const Vec inverse = splat(1 / operands.resultScale);
    const Sums zero = hn::Set(kInts, operands.resultZero);
    if constexpr (sizeof(T) == 1) {  // beyond this, the conversion to int32 would overflow before it saturates
        low = hn::Max(hn::Mul(low, inverse), splat(-512));
        high = hn::Clamp(hn::Mul(high, inverse), splat(-512), splat(512));
    }
    for (int64_t row = 0; row < task.rowCount; row += kTileRows) {
        sumTile(task.rows + row * task.depth, task.panel, task.depth, sums);
        const int64_t rowCount = std::min(kTileRows, task.rowCount - row);
        for (int64_t column = 0; column < task.columns; column += lanes) {
            const auto count = static_cast<size_t>(task.columns - column);
            const Vec scale = task.scales != nullptr ? hn::LoadN(kF, task.scales + column, count) : splat(1);
            const Vec bias = task.bias != nullptr ? hn::LoadN(kF, task.bias + column, count) : splat(0);
            T* out = static_cast<T*>(task.result) + row * task.resultPitch + column;
            for (int64_t i = 0; i < rowCount; ++i, out += task.resultPitch) {
                const Sums sum = hn::Load(kInts, sums + i * 2 * lanes + column);
                const Vec real = hn::MulAdd(hn::ConvertTo(kF, sum), scale, bias);
                hn::Vec<decltype(tag)> value;
                if constexpr (std::is_same_v<T, int32_t>) {
                    value = sum;
                } else if constexpr (std::is_same_v<T, float>) {
                    value = clip(real, low, high);
                } else {
                    const Vec level = hn::Round(hn::Min(hn::Max(hn::Mul(real, inverse), low), high));
                    value = hn::DemoteTo(tag, hn::Add(hn::ConvertInRangeTo(kInts, level), zero));
                }
                if (count >= lanes) {
                    hn::StoreU(value, tag, out);
                } else {
                    hn::StoreN(value, tag, out, count);
                }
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
