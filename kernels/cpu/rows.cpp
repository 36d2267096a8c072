#include "kernels/rows.h"

#include <cmath>

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {

void softmaxRow(const float* x, int64_t length, bool logarithm, float* y) {
    const Vec largest = hn::MaxOfLanes(kF, foldVectors(
                                               x, length, -HUGE_VALF, [](Vec v) HWY_ATTR { return v; },
                                               [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); }));
    forEachVector(length,
                  [&](auto load, auto store) HWY_ATTR { store(exponential(hn::Sub(load(kF, x), largest)), kF, y); });
    const float sum = sumOf(y, length);
    const Vec factor = splat(logarithm ? std::log(sum) : 1 / sum);
    forEachVector(length, [&](auto load, auto store) HWY_ATTR {
        store(logarithm ? hn::Sub(hn::Sub(load(kF, x), largest), factor) : hn::Mul(load(kF, y), factor), kF, y);
    });
}

void normalizeRow(const float* x, const RowNorm& norm, float* y) {
    const auto count = static_cast<float>(norm.length);
    const float mean = sumOf(x, norm.length) / count;
    const Vec inverse =
        splat(1 / std::sqrt(squaresAround(mean, x, norm.length) / count + static_cast<float>(norm.epsilon)));
    const float* scale = norm.scale.data<float>();
    const float* bias = norm.bias.data<float>();
    forEachVector(norm.length, [&](auto load, auto store) HWY_ATTR {
        Vec value = hn::Mul(hn::Sub(load(kF, x), splat(mean)), inverse);
        if (scale != nullptr) value = hn::Mul(value, load(kF, scale));
        store(bias != nullptr ? hn::Add(value, load(kF, bias)) : value, kF, y);
    });
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql::cpu {
namespace {

HWY_EXPORT(softmaxRow);
HWY_EXPORT(normalizeRow);

template <class Work>
Tensor mapRows(const Tensor& x, int64_t length, const Work& work) {
    Tensor result(DType::Float32, x.shape());
    parallelFor(x.size() / std::max<int64_t>(length, 1), grainFor(length), [&](int64_t first, int64_t last) {
        for (int64_t row = first; row < last; ++row)
            work(x.data<float>() + row * length, result.data<float>() + row * length);
    });
    return result;
}

}  // namespace

Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm) {
    return mapRows(x, length,
                   [&](const float* in, float* out) { HWY_DYNAMIC_DISPATCH(softmaxRow)(in, length, logarithm, out); });
}

Tensor normalizeRows(const Tensor& x, const RowNorm& norm) {
    return mapRows(x, norm.length,
                   [&](const float* in, float* out) { HWY_DYNAMIC_DISPATCH(normalizeRow)(in, norm, out); });
}

}  // namespace ql::cpu
#endif
