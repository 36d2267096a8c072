// The columns are packed in panels of two vectors' width. For each block, a panel holds the scales, the zero points,
// and then one vector for each four rows: a lane has those four levels of one column. In 4 bits the low nibbles are the
// first vector's columns and the high ones the second's; in 8 bits there are two vectors.
#include <cstring>

#include "kernels/block_matrix.h"
#include "kernels/parallel.h"

// With a target for VNNI.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SCALAR | HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3_DL - 1) | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/block_product.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int32_t> kInts;
constexpr hn::ScalableTag<int16_t> kShorts;
constexpr hn::ScalableTag<uint8_t> kBytes;
using Ints = hn::Vec<hn::ScalableTag<int32_t>>;
constexpr int64_t kLanes = hn::MaxLanes(kF);
constexpr int64_t kWidth = 2 * kLanes;
constexpr int kFloatRows = 6;
constexpr int kIntegerRows = kLanes >= 16 ? 6 : 3;  // each row takes four registers

int64_t wordsOfBlock(const BlockMatrix& w) { return 2 * kWidth + w.block / 4 * (w.bits == 8 ? kWidth : kLanes); }

/// x in int8. Each block also has its scale, and the sum of its levels.
struct RoundedRows {
    Tensor levels, factors;
};

RoundedRows roundRows(const float* x, int64_t rows, int64_t depth, int64_t block) {
    const int64_t blocks = ceilDiv(depth, block);
    RoundedRows rounded{Tensor::zeros(DType::Int8, {rows, blocks * block}), Tensor(DType::Float32, {rows, blocks, 2})};
    parallelFor(rows * blocks, grainFor(block), [&](int64_t first, int64_t last) HWY_ATTR {
        for (int64_t i = first; i < last; ++i) {
            const int64_t start = i % blocks * block;
            const int64_t count = std::min(block, depth - start);
            const float* from = x + i / blocks * depth + start;
            Vec greatest = splat(0);
            forEachVector(count,
                          [&](auto load, auto) HWY_ATTR { greatest = hn::Max(greatest, hn::Abs(load(kF, from))); });
            const float size = hn::ReduceMax(kF, greatest);
            const Vec inverse = splat(size > 0 ? 127 / size : 0);
            Vec sum = splat(0);  // NaN if a value is not finite
            forEachVector(count, [&](auto load, auto store) HWY_ATTR {
                const hn::Rebind<int8_t, Floats> bytes;
                const Vec level = clip(hn::Round(hn::Mul(load(kF, from), inverse)), splat(-127), splat(127));
                sum = hn::Add(sum, level);
                store(hn::DemoteTo(bytes, hn::ConvertTo(kInts, level)), bytes,
                      rounded.levels.data<int8_t>() + i * block);
            });
            rounded.factors.data<float>()[2 * i] = size / 127;
            rounded.factors.data<float>()[2 * i + 1] = hn::ReduceSum(kF, sum);
        }
    });
    return rounded;
}

template <bool InBytes>
HWY_INLINE void loadLevels(const int32_t*& panel, Ints& left, Ints& right) {
    left = hn::Load(kInts, panel);
    if constexpr (InBytes) {
        right = hn::Load(kInts, panel + kLanes);
    } else {
        right = hn::And(hn::ShiftRight<4>(left), hn::Set(kInts, 0x0F0F0F0F));
        left = hn::And(left, hn::Set(kInts, 0x0F0F0F0F));
    }
    panel += InBytes ? kWidth : kLanes;
}

template <bool InBytes>
HWY_INLINE Ints addDots(Ints w, Ints x, Ints sums) {
    const auto levels = hn::BitCast(kBytes, w);
    const auto inputs = hn::BitCast(hn::ScalableTag<int8_t>(), x);
    if constexpr (InBytes || HWY_TARGET == HWY_AVX3_DL) {
        return hn::SumOfMulQuadAccumulate(kInts, levels, inputs, sums);
    } else {  // pairs of 4-bit products cannot saturate
        return hn::Add(sums, hn::WidenMulPairwiseAdd(kInts, hn::SatWidenMulPairwiseAdd(kShorts, levels, inputs),
                                                     hn::Set(kShorts, 1)));
    }
}

/// One panel's part of the result.
struct Destination {
    float* values;
    int64_t pitch;
    size_t count;       // of columns
    const float* bias;  // or null

    HWY_INLINE void store(int64_t row, size_t half, Vec sums) const {
        if (count <= half * kLanes) return;
        const size_t rest = count - half * kLanes;
        if (bias != nullptr) sums = hn::Add(sums, hn::LoadN(kF, bias + half * kLanes, rest));
        hn::StoreN(sums, kF, values + row * pitch + half * kLanes, rest);
    }
};

// NOLINTBEGIN(modernize-avoid-c-arrays,modernize-loop-convert): std::array drops a vector type's attributes
template <int Rows, bool InBytes>
HWY_NOINLINE void sumIntegers(const RoundedRows& x, int64_t row, const BlockMatrix& w, const int32_t* panel,
                              const Destination& to) {
    const int64_t blocks = w.blocks();
    const int64_t words = w.block / 4;
    const int64_t pitch = blocks * words;
    const int64_t blockWords = wordsOfBlock(w);
    const int32_t* levels = x.levels.data<int32_t>() + row * pitch;
    const float* factors = x.factors.data<float>() + row * 2 * blocks;
    Vec totals[Rows][2];
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) totals[r][0] = totals[r][1] = splat(0);
    for (int64_t b = 0; b < blocks; ++b, factors += 2) {
        const int32_t* parameters = panel;
        if constexpr (Rows == 1) {  // one row uses each weight once, so it waits for memory
            constexpr int64_t kAhead = 512;
            for (int64_t word = 0; word < blockWords; word += 16) hwy::Prefetch(panel + kAhead + word);
        }
        panel += 2 * kWidth;
        Ints sums[Rows][2];
        HWY_UNROLL(8)
        for (int r = 0; r < Rows; ++r) sums[r][0] = sums[r][1] = hn::Zero(kInts);
        for (const int32_t* const end = levels + words; levels != end; ++levels) {
            Ints left;
            Ints right;
            loadLevels<InBytes>(panel, left, right);
            HWY_UNROLL(8)
            for (int r = 0; r < Rows; ++r) {
                const Ints inputs = hn::Set(kInts, levels[r * pitch]);
                sums[r][0] = addDots<InBytes>(left, inputs, sums[r][0]);
                sums[r][1] = addDots<InBytes>(right, inputs, sums[r][1]);
            }
        }
        HWY_UNROLL(2)
        for (int half = 0; half < 2; ++half) {
            const Vec scale = hn::BitCast(kF, hn::Load(kInts, parameters + half * kLanes));
            const Vec zero = hn::BitCast(kF, hn::Load(kInts, parameters + kWidth + half * kLanes));
            HWY_UNROLL(8)
            for (int r = 0; r < Rows; ++r) {
                const float* own = factors + 2 * blocks * r;
                const Vec dot = hn::NegMulAdd(zero, splat(own[1]), hn::ConvertTo(kF, sums[r][half]));
                totals[r][half] = hn::MulAdd(hn::Mul(dot, scale), splat(own[0]), totals[r][half]);
            }
        }
    }
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) {
        to.store(row + r, 0, totals[r][0]);
        to.store(row + r, 1, totals[r][1]);
    }
}

/// To [padded depth, kWidth] floats.
template <bool InBytes>
void widenPanel(const BlockMatrix& w, const int32_t* panel, float* to) {
    for (int64_t b = 0; b < w.blocks(); ++b) {
        Vec parameters[4];
        for (Vec& each : parameters) each = hn::BitCast(kF, hn::Load(kInts, std::exchange(panel, panel + kLanes)));
        for (int64_t word = 0; word < w.block / 4; ++word) {
            Ints levels[2];
            loadLevels<InBytes>(panel, levels[0], levels[1]);
            HWY_UNROLL(8)
            for (int i = 0; i < 8; ++i, to += kLanes) {
                const Vec level = hn::ConvertTo(kF, hn::And(levels[i % 2], hn::Set(kInts, 0xFF)));
                hn::Store(hn::Mul(hn::Sub(level, parameters[2 + i % 2]), parameters[i % 2]), kF, to);
                levels[i % 2] = hn::ShiftRight<8>(levels[i % 2]);
            }
        }
    }
}

template <int Rows>
HWY_NOINLINE void sumFloats(const float* x, int64_t row, int64_t depth, const float* panel, const Destination& to) {
    x += row * depth;
    Vec sums[Rows][2];
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) sums[r][0] = sums[r][1] = splat(0);
    for (const float* const end = x + depth; x != end; ++x, panel += kWidth) {
        HWY_UNROLL(8)
        for (int r = 0; r < Rows; ++r) {
            sums[r][0] = hn::MulAdd(splat(x[r * depth]), hn::Load(kF, panel), sums[r][0]);
            sums[r][1] = hn::MulAdd(splat(x[r * depth]), hn::Load(kF, panel + kLanes), sums[r][1]);
        }
    }
    HWY_UNROLL(8)
    for (int r = 0; r < Rows; ++r) {
        to.store(row + r, 0, sums[r][0]);
        to.store(row + r, 1, sums[r][1]);
    }
}
// NOLINTEND(modernize-avoid-c-arrays,modernize-loop-convert)

template <bool InBytes>
void multiplyAs(const Tensor& x, const BlockMatrix& w, const Tensor& packed, const Tensor& bias, bool roundsInput,
                const Tensor& result) {
    const int64_t rows = x.size() / w.depth;
    const RoundedRows rounded = roundsInput ? roundRows(x.data<float>(), rows, w.depth, w.block) : RoundedRows();
    parallelForBalanced(packed.dim(0), grainFor(rows * w.depth), [&](int64_t first, int64_t last) HWY_ATTR {
        const Tensor widened = roundsInput ? Tensor() : Tensor(DType::Float32, {w.blocks() * w.block, kWidth});
        for (int64_t index = first; index < last; ++index) {
            const int32_t* panel = packed.data<int32_t>() + index * packed.dim(1);
            const int64_t column = index * kWidth;
            const Destination to{result.data<float>() + column, w.columns,
                                 static_cast<size_t>(std::min(kWidth, w.columns - column)),
                                 bias.valid() ? bias.data<float>() + column : nullptr};
            int64_t row = 0;
            if (roundsInput) {
                for (; row + kIntegerRows <= rows; row += kIntegerRows)
                    sumIntegers<kIntegerRows, InBytes>(rounded, row, w, panel, to);
                for (; row < rows; ++row) sumIntegers<1, InBytes>(rounded, row, w, panel, to);
                continue;
            }
            widenPanel<InBytes>(w, panel, widened.data<float>());
            for (; row + kFloatRows <= rows; row += kFloatRows)
                sumFloats<kFloatRows>(x.data<float>(), row, w.depth, widened.data<float>(), to);
            for (; row < rows; ++row) sumFloats<1>(x.data<float>(), row, w.depth, widened.data<float>(), to);
        }
    });
}

/// The levels of four rows of a column, a byte each.
uint32_t fourLevels(const uint8_t* block, int64_t word, int bits) {
    uint32_t levels = 0;
    if (bits == 8) {
        std::memcpy(&levels, block + 4 * word, 4);
        return levels;
    }
    const uint32_t stored = bits == 4 ? block[2 * word] | block[2 * word + 1] << 8U : block[word];
    for (int i = 0; i < 4; ++i) levels |= (stored >> (i * bits) & ((1U << bits) - 1)) << (8 * i);
    return levels;
}

}  // namespace

Tensor packBlocks(const BlockMatrix& w) {
    const int64_t blocks = w.blocks();
    Tensor packed = Tensor::zeros(DType::Int32, {ceilDiv(w.columns, kWidth), blocks * wordsOfBlock(w)});
    parallelFor(packed.dim(0), grainFor(packed.dim(1)), [&](int64_t first, int64_t last) {
        for (int64_t column = first * kWidth; column < std::min(last * kWidth, w.columns); ++column) {
            const int64_t lane = column % kWidth;
            const bool isHigh = w.bits < 8 && lane >= kLanes;
            for (int64_t b = 0; b < blocks; ++b) {
                uint32_t* to = packed.data<uint32_t>() + (column / kWidth * blocks + b) * wordsOfBlock(w);
                to[lane] = hwy::BitCastScalar<uint32_t>(w.scales.data<float>()[column * blocks + b]);
                to[kWidth + lane] = hwy::BitCastScalar<uint32_t>(w.zeroAt(column, b));
                to += 2 * kWidth + (isHigh ? lane - kLanes : lane);
                const uint8_t* from = w.levels.data<uint8_t>() + (column * blocks + b) * w.blockBytes();
                for (int64_t word = 0; word < w.block / 4; ++word, to += w.bits == 8 ? kWidth : kLanes)
                    *to |= fourLevels(from, word, w.bits) << (isHigh ? 4 : 0);
            }
        }
    });
    return packed;
}

Tensor multiplyBlocks(const Tensor& x, const BlockMatrix& w, const Tensor& packed, const Tensor& bias,
                      bool roundsInput) {
    Shape shape = x.shape();
    shape.back() = w.columns;
    Tensor result(DType::Float32, shape);
    (w.bits == 8 ? multiplyAs<true> : multiplyAs<false>)(x, w, packed, bias, roundsInput, result);
    return result;
}

Tensor roundInputBlocks(const Tensor& x, int64_t block) {
    const int64_t depth = x.dim(-1);
    const int64_t blocks = ceilDiv(depth, block);
    const RoundedRows rounded = roundRows(x.data<float>(), x.size() / depth, depth, block);
    Tensor result(DType::Float32, x.shape());
    for (int64_t i = 0; i < x.size() / depth * blocks; ++i) {
        const int8_t* from = rounded.levels.data<int8_t>() + i * block;
        std::transform(
            from, from + std::min(block, depth - i % blocks * block),
            result.data<float>() + i / blocks * depth + i % blocks * block,
            [scale = rounded.factors.data<float>()[2 * i]](int8_t level) { return static_cast<float>(level) * scale; });
    }
    return result;
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {

HWY_EXPORT(packBlocks);
HWY_EXPORT(multiplyBlocks);
HWY_EXPORT(roundInputBlocks);

Tensor packBlocks(const BlockMatrix& w) { return HWY_DYNAMIC_DISPATCH(packBlocks)(w); }

Tensor multiplyBlocks(const Tensor& x, const BlockMatrix& w, const Tensor& packed, const Tensor& bias,
                      bool roundsInput) {
    return HWY_DYNAMIC_DISPATCH(multiplyBlocks)(x, w, packed, bias, roundsInput);
}

Tensor roundInputBlocks(const Tensor& x, int64_t block) { return HWY_DYNAMIC_DISPATCH(roundInputBlocks)(x, block); }

}  // namespace ql::cpu
#endif
