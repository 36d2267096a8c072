#include "kernels/cpu/panel_tile.h"

#include <utility>

// With a target for VNNI.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SCALAR | HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3_DL - 1) | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/panel_tile.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<int16_t> kShorts;
constexpr bool kHasVnni = HWY_TARGET == HWY_AVX3_DL;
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

template <Words Kind>
HWY_INLINE Sums addProducts(Sums sums, Sums x, Sums w) {
    if constexpr (Kind == Words::Floats) {
        return hn::BitCast(kInts, hn::MulAdd(hn::BitCast(kF, x), hn::BitCast(kF, w), hn::BitCast(kF, sums)));
    } else if constexpr (kHasVnni && Kind == Words::Bytes) {
        return hn::SumOfMulQuadAccumulate(kInts, hn::BitCast(hn::ScalableTag<uint8_t>(), x),
                                          hn::BitCast(hn::ScalableTag<int8_t>(), w), sums);
    } else if constexpr (kHasVnni) {
        Sums unused = hn::Zero(kInts);
        return hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, x), hn::BitCast(kShorts, w), sums, unused);
    } else if constexpr (Kind == Words::Bytes) {
        const Pairs pairs = hn::SatWidenMulPairwiseAdd(kShorts, hn::BitCast(hn::ScalableTag<uint8_t>(), x),
                                                       hn::BitCast(hn::ScalableTag<int8_t>(), w));
        return hn::Add(sums, hn::WidenMulPairwiseAdd(kInts, pairs, hn::Set(kShorts, 1)));
    } else {
        return hn::Add(sums, hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, x), hn::BitCast(kShorts, w)));
    }
}

/// Some rows of a task, and where their sums go: two vectors for each.
struct Tile {
    int64_t row, count;
    int xZero;          // where the rows are not centred
    const char* ahead;  // is prefetched, `step` bytes further for each word
    int64_t step;
    int32_t* sums;
};

/// What the input's zero point adds to each sum in one half of the panel.
HWY_INLINE Sums startOf(const PanelTask& task, const Tile& tile, size_t half) {
    const Sums columnSums = hn::Load(kInts, task.panel + (2 * task.words + half) * hn::Lanes(kInts));
    return hn::Mul(columnSums, hn::Set(kInts, -tile.xZero));
}

/// With kTileRows rows, twelve sums and their operands fill AVX2's sixteen registers.
template <Words Kind, size_t... Row>
HWY_INLINE void sumRows(const PanelTask& task, const Tile& tile, std::index_sequence<Row...>) {
    const size_t lanes = hn::Lanes(kInts);
    const auto start = [&](size_t, size_t half)
                           HWY_ATTR { return Kind == Words::Bytes ? startOf(task, tile, half) : hn::Zero(kInts); };
    Sums left[] = {start(Row, 0)...};
    Sums right[] = {start(Row, 1)...};
    const int64_t pitch = 4 * task.words;
    const char* rows = task.rows + tile.row * pitch;
    const int32_t* panel = task.panel;
    const char* ahead = tile.ahead;
    for (const char* const end = rows + pitch; rows != end; rows += 4, panel += 2 * lanes, ahead += tile.step) {
        __builtin_prefetch(ahead, 0, 2);
        const auto accumulate = [&](size_t row, Sums& first, Sums& second) HWY_ATTR {
            int32_t word = 0;
            hwy::CopyBytes<4>(rows + row * pitch, &word);
            first = addProducts<Kind>(first, hn::Set(kInts, word), hn::Load(kInts, panel));
            second = addProducts<Kind>(second, hn::Set(kInts, word), hn::Load(kInts, panel + lanes));
        };
        (accumulate(Row, left[Row], right[Row]), ...);
    }
    int32_t* const sums = tile.sums;
    (hn::Store(left[Row], kInts, sums + 2 * Row * lanes), ...);
    (hn::Store(right[Row], kInts, sums + (2 * Row + 1) * lanes), ...);
}

template <Words Kind, size_t Rows = kTileRows>
HWY_NOINLINE void sumTile(const PanelTask& task, const Tile& tile) {
    if constexpr (Rows > 1)
        if (tile.count < Rows) return sumTile<Kind, Rows - 1>(task, tile);
    sumRows<Kind>(task, tile, std::make_index_sequence<Rows>());
}

/// Interleaves two pixels' channels into words. Unless `IsWhole`, the panel passes the last channel.
template <class T, bool IsWhole>
HWY_NOINLINE void sumTaps(const PanelTask& task, const Tile& tile) {
    const size_t lanes = hn::Lanes(kInts);
    const hn::Rebind<T, decltype(kShorts)> bytes;
    const auto channelsOf = [bytes, channel = task.channel, count = task.columns](const char* pixel) HWY_ATTR {
        const T* from = reinterpret_cast<const T*>(pixel) + channel;
        return hn::PromoteTo(kShorts, IsWhole ? hn::LoadU(bytes, from) : hn::LoadN(bytes, from, count));
    };
    const Sums leftStart = startOf(task, tile, 0);
    const Sums rightStart = startOf(task, tile, 1);
    const int32_t* const first = task.panel;
    const int32_t* const last = first + 2 * lanes * task.words;
    const char* const* taps = task.taps + 2 * task.words * tile.row;
    for (int32_t *sums = tile.sums, *end = sums + 2 * lanes * tile.count; sums != end; sums += 2 * lanes) {
        Sums left = leftStart;
        Sums right = rightStart;
        for (const int32_t* panel = first; panel != last; panel += 2 * lanes, taps += 2) {
            const auto a = channelsOf(taps[0]);
            const auto b = channelsOf(taps[1]);
            left = addProducts<Words::Shorts>(left, hn::BitCast(kInts, hn::InterleaveWholeLower(kShorts, a, b)),
                                              hn::Load(kInts, panel));
            right = addProducts<Words::Shorts>(right, hn::BitCast(kInts, hn::InterleaveWholeUpper(kShorts, a, b)),
                                               hn::Load(kInts, panel + lanes));
        }
        hn::Store(left, kInts, sums);
        hn::Store(right, kInts, sums + lanes);
    }
}

using Summer = void (*)(const PanelTask&, const Tile&);

Summer summerOf(const PanelTask& task, DType input) {
    switch (task.kind) {
        case Words::Bytes: return sumTile<Words::Bytes>;
        case Words::Shorts: return sumTile<Words::Shorts>;
        case Words::Floats: return sumTile<Words::Floats>;
        case Words::Taps: break;
    }
    const bool isWhole = task.columns == 2 * hn::Lanes(kInts);
    if (input == DType::Int8) return isWhole ? sumTaps<int8_t, true> : sumTaps<int8_t, false>;
    return isWhole ? sumTaps<uint8_t, true> : sumTaps<uint8_t, false>;
}

/// Calls `finish(left sums, right sums, offset in the result)` for each row.
template <class Finish>
HWY_INLINE void forEachRow(const PanelTask& task, const Operands& operands, const Finish& finish) {
    const int64_t width = 2 * hn::Lanes(kInts);
    HWY_ALIGN int32_t sums[kTileRows * 2 * hn::MaxLanes(kInts)];
    const Summer sumUp = summerOf(task, operands.x.type());
    // The tiles share the prefetching, so that the next panel arrives from memory while this one is used.
    const int64_t step = ceilDiv(4 * width, ceilDiv(task.rowCount, kTileRows));
    const auto* const next = reinterpret_cast<const char*>(task.nextPanel);
    const int64_t pitch = task.resultPitch;
    Tile tile{0, 0, operands.xZero, next, step, sums};
    for (int64_t offset = 0; tile.row < task.rowCount; tile.row += kTileRows) {
        tile.count = std::min(kTileRows, task.rowCount - tile.row);
        sumUp(task, tile);
        tile.ahead = next + std::min(tile.ahead - next + step * task.words, (4 * width - step) * task.words);
        for (const int32_t *sum = sums, *end = sums + tile.count * width; sum != end; sum += width, offset += pitch)
            finish(hn::Load(kInts, sum), hn::Load(kInts, sum + width / 2), offset);
    }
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

/// One half of the `count` values of a row, with zeros after them.
HWY_INLINE Vec loadHalf(const float* values, size_t count, size_t half) {
    const size_t lanes = hn::Lanes(kF);
    if (count == 2 * lanes) return hn::LoadU(kF, values + half * lanes);
    return count <= half * lanes ? splat(0) : hn::LoadN(kF, values + half * lanes, count - half * lanes);
}

HWY_INLINE Vec channelValues(const PanelTask& task, const Tensor& values, size_t half) {
    return values.valid() ? loadHalf(values.data<float>() + task.channel, task.columns, half) : splat(0);
}

void multiplyFloats(const PanelTask& task, const Operands& operands) {
    const auto finish = [leftBias = channelValues(task, operands.bias, 0),
                         rightBias = channelValues(task, operands.bias, 1), low = splat(operands.low),
                         high = splat(operands.high), clips = operands.clips(), count = task.columns,
                         residual = task.residual, ahead = 2 * kTileRows * task.resultPitch,
                         last = (task.rowCount - 1) * task.resultPitch,
                         out = static_cast<float*>(task.result)](Sums first, Sums second, int64_t at) HWY_ATTR {
        __builtin_prefetch(out + std::min(at + ahead, last), 1);  // no hardware foresees such strides
        Vec left = hn::Add(hn::BitCast(kF, first), leftBias);
        Vec right = hn::Add(hn::BitCast(kF, second), rightBias);
        if (residual != nullptr) {
            left = hn::Add(left, loadHalf(residual + at, count, 0));
            right = hn::Add(right, loadHalf(residual + at, count, 1));
        }
        storeRow(clips ? clip(left, low, high) : left, clips ? clip(right, low, high) : right, count, out + at);
    };
    forEachRow(task, operands, finish);
}

template <class T>
void multiplyIntegers(const PanelTask& task, const Operands& operands) {
    const auto count = static_cast<size_t>(task.columns);
    const bool isWhole = count == 2 * hn::Lanes(kInts);
    // A quantized result is computed in its own steps, and kept where the conversion to int32 cannot overflow.
    const float inverse = sizeof(T) == 1 ? 1 / operands.resultScale : 1;
    const auto limit = [&](float value) HWY_ATTR {
        return splat(sizeof(T) == 1 ? std::clamp(value * inverse, -512.0F, 512.0F) : value);
    };
    const auto factors = [&](const Tensor& values, size_t half) HWY_ATTR {
        return values.valid() ? hn::Mul(channelValues(task, values, half), splat(inverse)) : splat(0);
    };
    const Vec low = limit(inverse < 0 ? operands.high : operands.low);
    const Vec high = limit(inverse < 0 ? operands.low : operands.high);
    const Vec leftScale = factors(operands.scales, 0);
    const Vec rightScale = factors(operands.scales, 1);
    const Vec leftBias = factors(operands.bias, 0);
    const Vec rightBias = factors(operands.bias, 1);
    const int zero = operands.resultZero;
    T* const out = static_cast<T*>(task.result);
    forEachRow(task, operands, [=](Sums first, Sums second, int64_t at) HWY_ATTR {
        const Vec left = hn::MulAdd(hn::ConvertTo(kF, first), leftScale, leftBias);
        const Vec right = hn::MulAdd(hn::ConvertTo(kF, second), rightScale, rightBias);
        if constexpr (std::is_same_v<T, int32_t>) {
            storeRow(first, second, count, out + at);
        } else if constexpr (std::is_same_v<T, float>) {
            storeRow(clip(left, low, high), clip(right, low, high), count, out + at);
        } else {
            const hn::Rebind<T, decltype(kShorts)> bytes;
            const auto levels =
                roundToBytes(bytes, hn::Min(hn::Max(left, low), high), hn::Min(hn::Max(right, low), high), zero);
            isWhole ? hn::StoreU(levels, bytes, out + at) : hn::StoreN(levels, bytes, out + at, count);
        }
    });
}

}  // namespace

int64_t panelWidth() { return 2 * static_cast<int64_t>(hn::Lanes(kInts)); }

bool panelsHaveVnni() { return kHasVnni; }

void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to) {
    if (type == DType::Int8) return centre(static_cast<const int8_t*>(from), zero, count, to);
    centre(static_cast<const uint8_t*>(from), zero, count, to);
}

void multiplyPanel(const PanelTask& task, const Operands& operands) {
    if (task.kind == Words::Floats) return multiplyFloats(task, operands);
    switch (operands.result) {
        case DType::Int8: return multiplyIntegers<int8_t>(task, operands);
        case DType::UInt8: return multiplyIntegers<uint8_t>(task, operands);
        case DType::Int32: return multiplyIntegers<int32_t>(task, operands);
        default: return multiplyIntegers<float>(task, operands);
    }
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {

HWY_EXPORT(panelWidth);
HWY_EXPORT(panelsHaveVnni);
HWY_EXPORT(centreBytes);
HWY_EXPORT(multiplyPanel);

int64_t panelWidth() { return HWY_DYNAMIC_DISPATCH(panelWidth)(); }

bool panelsHaveVnni() { return HWY_DYNAMIC_DISPATCH(panelsHaveVnni)(); }

void centreBytes(const void* from, DType type, int zero, int64_t count, int16_t* to) {
    HWY_DYNAMIC_DISPATCH(centreBytes)(from, type, zero, count, to);
}

void multiplyPanel(const PanelTask& task, const Operands& operands) {
    HWY_DYNAMIC_DISPATCH(multiplyPanel)(task, operands);
}

}  // namespace ql::cpu
#endif
