#include "kernels/grid.h"

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/grid.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {

HWY_INLINE Vec nearestLevel(Vec steps, Vec zero, const Grid& grid) {
    return hn::Clamp(hn::Round(steps), hn::Sub(splat(static_cast<float>(grid.least)), zero),
                     hn::Sub(splat(static_cast<float>(grid.greatest)), zero));
}

/// A vector of columns at a time. Each narrowed range is tried with the scale that then fits its levels best.
void fitBlock(const float* w, int64_t rows, int64_t columns, const float* energies, const Grid& grid, float* scales,
              float* zeros) {
    const Vec greatest = splat(static_cast<float>(grid.greatest));
    const int trials = energies == nullptr || grid.greatest > 15 ? 0 : 8;  // in 8 bits, clipping never pays
    forEachVector(columns, [&](auto load, auto store) HWY_ATTR {
        Vec low = splat(0);
        Vec high = splat(0);
        for (int64_t k = 0; k < rows; ++k) {
            low = hn::Min(low, load(kF, w + k * columns));
            high = hn::Max(high, load(kF, w + k * columns));
        }
        const Vec span = zeros != nullptr ? hn::Sub(hn::Div(high, greatest), hn::Div(low, greatest))
                                          : hn::Div(hn::Max(high, hn::Neg(low)), greatest);
        const Vec whole = hn::IfThenElse(hn::Gt(span, splat(1e-30F)), span, splat(1));
        const Vec zero = zeros != nullptr ? hn::Min(hn::Round(hn::Div(hn::Neg(low), whole)), greatest) : splat(0);
        Vec best = whole;
        Vec mostExplained = splat(0);
        for (int trial = 0; trial < trials; ++trial) {
            const Vec tried = hn::Mul(whole, splat(1.035F - 0.035F * static_cast<float>(trial)));
            const Vec inverse = hn::Div(splat(1), tried);
            Vec mixed = splat(0);
            Vec squares = splat(0);
            for (int64_t k = 0; k < rows; ++k) {
                const Vec steps = hn::Mul(load(kF, w + k * columns), inverse);
                const Vec level = nearestLevel(steps, zero, grid);
                const Vec weighted = hn::Mul(level, splat(energies[k]));
                mixed = hn::MulAdd(weighted, steps, mixed);
                squares = hn::MulAdd(weighted, level, squares);
            }
            const Vec fitted = hn::Mul(tried, hn::Div(mixed, squares));
            const Vec explained = hn::Mul(hn::Mul(hn::Div(fitted, whole), hn::Div(tried, whole)), mixed);
            const auto isBetter = hn::Gt(explained, mostExplained);
            best = hn::IfThenElse(isBetter, fitted, best);
            mostExplained = hn::IfThenElse(isBetter, explained, mostExplained);
        }
        store(best, kF, scales);
        if (zeros != nullptr) store(zero, kF, zeros);
    });
}

void roundRow(const float* w, int64_t columns, const float* scales, const float* zeros, const Grid& grid,
              int8_t* levels) {
    forEachVector(columns, [&](auto load, auto store) HWY_ATTR {
        const hn::Rebind<int8_t, Floats> bytes;
        const Vec level =
            nearestLevel(hn::Div(load(kF, w), load(kF, scales)), zeros != nullptr ? load(kF, zeros) : splat(0), grid);
        store(hn::DemoteTo(bytes, hn::ConvertTo(hn::RebindToSigned<Floats>(), level)), bytes, levels);
    });
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {
namespace {

HWY_EXPORT(fitBlock);
HWY_EXPORT(roundRow);

float* valuesFrom(const Tensor& values, int64_t offset) {
    return values.valid() ? values.data<float>() + offset : nullptr;
}

}  // namespace

void fitBlocks(Grid& grid, const Tensor& weights, const Tensor& energies) {
    const int64_t columns = weights.dim(1);
    grid.scales = Tensor(DType::Float32, {ceilDiv(weights.dim(0), grid.block), columns});
    grid.zeros = grid.least == 0 ? Tensor(DType::Float32, grid.scales.shape()) : Tensor();
    parallelFor(grid.scales.dim(0), grainFor(grid.block * columns), [&](int64_t first, int64_t last) {
        for (int64_t b = first; b < last; ++b)
            HWY_DYNAMIC_DISPATCH(fitBlock)(valuesFrom(weights, b * grid.block * columns),
                                           std::min(grid.block, weights.dim(0) - b * grid.block), columns,
                                           valuesFrom(energies, b * grid.block), grid,
                                           valuesFrom(grid.scales, b * columns), valuesFrom(grid.zeros, b * columns));
    });
}

Tensor roundToNearest(const Tensor& weights, const Grid& grid) {
    const int64_t columns = weights.dim(1);
    Tensor levels(DType::Int8, weights.shape());
    parallelFor(weights.dim(0), grainFor(columns), [&](int64_t first, int64_t last) {
        for (int64_t k = first; k < last; ++k)
            HWY_DYNAMIC_DISPATCH(roundRow)(
                valuesFrom(weights, k * columns), columns, valuesFrom(grid.scales, grid.blockOf(k) * columns),
                valuesFrom(grid.zeros, grid.blockOf(k) * columns), grid, levels.data<int8_t>() + k * columns);
    });
    return levels;
}

Tensor dequantize(const Tensor& levels, const Grid& grid) {
    const int64_t columns = levels.dim(1);
    Tensor values(DType::Float32, levels.shape());
    parallelFor(levels.dim(0), grainFor(columns), [&](int64_t first, int64_t last) {
        for (int64_t k = first; k < last; ++k) {
            const int8_t* row = levels.data<int8_t>() + k * columns;
            std::transform(row, row + columns, valuesFrom(grid.scales, grid.blockOf(k) * columns),
                           valuesFrom(values, k * columns),
                           [](int8_t level, float scale) { return static_cast<float>(level) * scale; });
        }
    });
    return values;
}

}  // namespace ql::cpu
#endif
