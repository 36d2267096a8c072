#include "kernels/cpu/few_rows.h"

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/few_rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kLanes = hn::MaxLanes(kF);

/// One row times a matrix of [columns, depth].
void dotWithRows(const float* x, const float* w, int64_t depth, int64_t columns, float* result) {
    for (int64_t column = 0; column < columns; ++column, w += depth) {
        Vec sum = splat(0);
        int64_t k = 0;
        for (; k + kLanes <= depth; k += kLanes) sum = hn::MulAdd(hn::LoadU(kF, x + k), hn::LoadU(kF, w + k), sum);
        if (const auto rest = static_cast<size_t>(depth - k); rest > 0)
            sum = hn::MulAdd(hn::LoadN(kF, x + k, rest), hn::LoadN(kF, w + k, rest), sum);
        result[column] = hn::ReduceSum(kF, sum);
    }
}

/// One row times a matrix of [depth, columns].
void sumOfRows(const float* x, const float* w, int64_t depth, int64_t columns, float* result) {
    constexpr int64_t kVectors = 4;  // independent sums, which hide the latency of a multiply-add
    int64_t column = 0;
    for (; column + kVectors * kLanes <= columns; column += kVectors * kLanes) {
        Vec sums[kVectors];  // NOLINT(modernize-avoid-c-arrays): std::array drops a vector type's attributes
        for (Vec& sum : sums) sum = splat(0);
        for (int64_t k = 0; k < depth; ++k) {
            HWY_UNROLL(4)
            for (int64_t i = 0; i < kVectors; ++i)
                sums[i] = hn::MulAdd(splat(x[k]), hn::LoadU(kF, w + k * columns + column + i * kLanes), sums[i]);
        }
        for (int64_t i = 0; i < kVectors; ++i) hn::StoreU(sums[i], kF, result + column + i * kLanes);
    }
    for (; column < columns; column += kLanes) {
        const auto rest = static_cast<size_t>(std::min(kLanes, columns - column));
        Vec sum = splat(0);
        for (int64_t k = 0; k < depth; ++k)
            sum = hn::MulAdd(splat(x[k]), hn::LoadN(kF, w + k * columns + column, rest), sum);
        hn::StoreN(sum, kF, result + column, rest);
    }
}

}  // namespace

Tensor multiplyFewRows(const MatMulShape& shape, const Tensor& x, const Tensor& w) {
    const Tensor left = x.plain();
    const Tensor right = w.plain();
    Tensor result(DType::Float32, shape.resultShape());
    const int64_t matrixSize = shape.depth * shape.columns;
    const auto multiply = shape.transposed ? dotWithRows : sumOfRows;
    parallelFor(left.size() / shape.depth, grainFor(matrixSize), [&](int64_t first, int64_t last) {
        for (int64_t row = first; row < last; ++row)
            multiply(left.data<float>() + row * shape.depth, right.data<float>() + row / shape.rows * matrixSize,
                     shape.depth, shape.columns, result.data<float>() + row * shape.columns);
    });
    return result;
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {

HWY_EXPORT(multiplyFewRows);

Tensor multiplyFewRows(const MatMulShape& shape, const Tensor& x, const Tensor& w) {
    return HWY_DYNAMIC_DISPATCH(multiplyFewRows)(shape, x, w);
}

}  // namespace ql::cpu
#endif
