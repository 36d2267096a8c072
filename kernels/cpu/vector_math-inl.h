// Vector functions over the whole range of float32, infinities and NaN included. Compiled once for each target.
#if defined(QL_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QL_VECTOR_MATH_INL_H
#undef QL_VECTOR_MATH_INL_H
#else
#define QL_VECTOR_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <bit>

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
constexpr Floats kF;

HWY_INLINE Vec splat(float value) { return hn::Set(kF, value); }

/// Passes NaN on, which the hardware's Min and Max do not promise.
HWY_INLINE Vec clip(Vec x, Vec low, Vec high) {
    x = hn::IfThenElse(hn::Lt(x, low), low, x);
    return hn::IfThenElse(hn::Gt(x, high), high, x);
}

/// Below -87.3 the result would be subnormal, which costs a hundred times more to compute: it is zero instead.
HWY_INLINE Vec exponential(Vec x) {
    const auto vanishes = hn::Lt(x, splat(-87.3F));
    const Vec y = hn::Exp(kF, hn::Min(hn::IfThenZeroElse(vanishes, x), splat(89.0F)));
    return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenZeroElse(vanishes, y));
}

HWY_INLINE Vec sigmoid(Vec x) { return hn::Div(splat(1), hn::Add(splat(1), exponential(hn::Neg(x)))); }

HWY_INLINE Vec hyperbolicTangent(Vec x) {
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(kF, hn::Clamp(x, splat(-10), splat(10))));
}

/// x P(x²) / Q(x²), fitted for the least relative error on [0, 4], beyond which erf is 1 in float32.
HWY_INLINE Vec errorFunction(Vec x) {
    x = clip(x, splat(-4), splat(4));
    const Vec square = hn::Mul(x, x);
    Vec p = splat(1.98678276e-06F);
    for (const float c : {2.84566690e-04F, 3.88336461e-03F, 5.31018078e-02F, 1.93545505e-01F, 1.12837911e+00F})
        p = hn::MulAdd(p, square, splat(c));
    Vec q = splat(3.74202209e-05F);
    for (const float c : {1.18557678e-03F, 1.52072916e-02F, 1.15350187e-01F, 5.04857779e-01F, 1.00000000e+00F})
        q = hn::MulAdd(q, square, splat(c));
    return clip(hn::Div(hn::Mul(x, p), q), splat(-1), splat(1));
}

HWY_INLINE Vec roundToFloat16(Vec x) {
    return hn::PromoteTo(kF, hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), x));
}

HWY_INLINE Vec roundToBFloat16(Vec x) {
    const hn::RebindToUnsigned<Floats> u;
    const auto bits = hn::BitCast(u, x);
    const auto half = hn::Add(hn::Set(u, 0x7FFF), hn::And(hn::ShiftRight<16>(bits), hn::Set(u, 1)));
    const auto rounded = hn::IfThenElse(hn::RebindMask(u, hn::IsNaN(x)), hn::Set(u, 0x7FC00000), hn::Add(bits, half));
    return hn::BitCast(kF, hn::And(rounded, hn::Set(u, 0xFFFF0000)));
}

/// Rounds two vectors half to even, adds `zero`, and saturates them to one vector of bytes. Values must lie within
/// ±2²².
template <class Bytes>
HWY_INLINE hn::Vec<Bytes> roundToBytes(Bytes bytes, Vec left, Vec right, int zero) {
    constexpr float kRounder = 0x1.8p23F;  // adding it leaves the rounded value in the low bits
    const hn::RebindToSigned<Floats> ints;
    const auto offset = hn::Set(ints, zero - std::bit_cast<int32_t>(kRounder));
    const auto level = [&](Vec x) HWY_ATTR { return hn::Add(hn::BitCast(ints, hn::Add(x, splat(kRounder))), offset); };
    return hn::DemoteTo(bytes, hn::OrderedDemote2To(hn::ScalableTag<int16_t>(), level(left), level(right)));
}

/// Calls `work(load, store)` for each vector of [0, count); the last one may be partial.
template <class Work>
HWY_INLINE void forEachVector(int64_t count, const Work& work) {
    const auto lanes = static_cast<int64_t>(hn::Lanes(kF));
    int64_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        work([i](auto tag, const auto* from) HWY_ATTR { return hn::LoadU(tag, from + i); },
             [i](auto value, auto tag, auto* to) HWY_ATTR { hn::StoreU(value, tag, to + i); });
    }
    if (const auto rest = static_cast<size_t>(count - i); rest > 0) {
        work([i, rest](auto tag, const auto* from) HWY_ATTR { return hn::LoadN(tag, from + i, rest); },
             [i, rest](auto value, auto tag, auto* to) HWY_ATTR { hn::StoreN(value, tag, to + i, rest); });
    }
}

/// Combines `function` of each vector of [0, count) with `combine`, for which `neutral` changes nothing.
template <class Function, class Combine>
HWY_INLINE Vec foldVectors(const float* from, int64_t count, float neutral, const Function& function,
                           const Combine& combine) {
    const auto lanes = static_cast<int64_t>(hn::Lanes(kF));
    Vec even = splat(neutral);
    Vec odd = even;
    int64_t i = 0;
    for (; i + 2 * lanes <= count; i += 2 * lanes) {
        even = combine(even, function(hn::LoadU(kF, from + i)));
        odd = combine(odd, function(hn::LoadU(kF, from + i + lanes)));
    }
    for (; i < count; i += lanes) {
        const auto rest = static_cast<size_t>(std::min(lanes, count - i));
        even = combine(even,
                       hn::IfThenElse(hn::FirstN(kF, rest), function(hn::LoadN(kF, from + i, rest)), splat(neutral)));
    }
    return combine(even, odd);
}

/// Sums by halves, so that the error grows with the logarithm of the count.
template <class Function>
float sumOf(const float* from, int64_t count, const Function& function) {
    if (count > 4096) return sumOf(from, count / 2, function) + sumOf(from + count / 2, count - count / 2, function);
    return hn::ReduceSum(kF,
                         foldVectors(from, count, 0, function, [](Vec a, Vec b) HWY_ATTR { return hn::Add(a, b); }));
}

HWY_INLINE float sumOf(const float* from, int64_t count) {
    return sumOf(from, count, [](Vec x) HWY_ATTR { return x; });
}

HWY_INLINE float squaresAround(float mean, const float* from, int64_t count) {
    return sumOf(from, count, [mean](Vec x) HWY_ATTR {
        const Vec distance = hn::Sub(x, splat(mean));
        return hn::Mul(distance, distance);
    });
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
