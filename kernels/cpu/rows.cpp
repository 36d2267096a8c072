#include "kernels/rows.h"

#include <cmath>
#include <numbers>

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {
namespace {

/// exponential() for x <= 0, in half the instructions: x = n ln 2 + r, and Taylor's series for e to the r.
HWY_INLINE Vec decay(Vec x) {
    constexpr float kRounder = 0x1.8p23F + 127;  // adding it leaves n's biased exponent in the low bits
    const Vec shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
    const Vec n = hn::Sub(shifted, splat(kRounder));
    const Vec r = hn::MulAdd(n, splat(2.12194440e-4F), hn::MulAdd(n, splat(-0.693359375F), x));  // ln 2 in two parts
    Vec series = splat(1.0F / 5040);
    for (const float c : {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1.0F, 1.0F})
        series = hn::MulAdd(series, r, splat(c));
    const Vec power = hn::BitCast(kF, hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
    const auto vanishes = hn::Lt(x, splat(-87.3F));
    return hn::Mul(hn::IfThenZeroElse(vanishes, series), hn::IfThenZeroElse(vanishes, power));
}

}  // namespace

void softmaxRow(const float* x, int64_t length, bool logarithm, float* y) {
    const Vec largest = hn::MaxOfLanes(kF, foldVectors(
                                               x, length, -HUGE_VALF, [](Vec v) HWY_ATTR { return v; },
                                               [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); }));
    forEachVector(length, [&](auto load, auto store) HWY_ATTR { store(decay(hn::Sub(load(kF, x), largest)), kF, y); });
    const float sum = sumOf(y, length);
    const Vec factor = splat(logarithm ? std::log(sum) : 1 / sum);
    forEachVector(length, [&](auto load, auto store) HWY_ATTR {
        store(logarithm ? hn::Sub(hn::Sub(load(kF, x), largest), factor) : hn::Mul(load(kF, y), factor), kF, y);
    });
}

void normalizeRow(const float* x, const RowNorm& norm, float* y) {
    const auto count = static_cast<float>(norm.length);
    const float mean = norm.centres ? sumOf(x, norm.length) / count : 0;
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
Tensor mapRows(const Tensor& x, int64_t length, const Work& work, bool isInPlace = false) {
    Tensor result = isInPlace ? x : Tensor(DType::Float32, x.shape());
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

Tensor softmaxRowsInPlace(const Tensor& x, int64_t length) {
    const auto work = [&](const float* in, float* out) { HWY_DYNAMIC_DISPATCH(softmaxRow)(in, length, false, out); };
    return mapRows(x, length, work, true);
}

Tensor normalizeRows(const Tensor& x, const RowNorm& norm) {
    return mapRows(x, norm.length,
                   [&](const float* in, float* out) { HWY_DYNAMIC_DISPATCH(normalizeRow)(in, norm, out); });
}

}  // namespace ql::cpu
#endif
