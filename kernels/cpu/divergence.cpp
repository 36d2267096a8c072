#include "kernels/divergence.h"

#include <cmath>

#include "kernels/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/divergence.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::cpu::HWY_NAMESPACE {

struct Softmax {
    float largest, sum;
    int64_t best;
};

/// Leaves the softmax times its sum in `shares`.
Softmax softmaxOf(const float* x, int64_t length, float* shares) {
    const float largest = hn::ReduceMax(kF, foldVectors(
                                                x, length, -HUGE_VALF, [](Vec v) HWY_ATTR { return v; },
                                                [](Vec a, Vec b) HWY_ATTR { return hn::Max(a, b); }));
    forEachVector(length, [&](auto load, auto store)
                              HWY_ATTR { store(exponential(hn::Sub(load(kF, x), splat(largest))), kF, shares); });
    return {largest, sumOf(shares, length), std::find(x, x + length, largest) - x};
}

RowDivergence compareRow(const float* reference, const float* logits, int64_t length, float* shares, float* terms) {
    const Softmax p = softmaxOf(reference, length, shares);
    const Softmax q = softmaxOf(logits, length, terms);
    RowDivergence row{HUGE_VAL, p.largest + std::log(double{p.sum}), q.largest + std::log(double{q.sum}), p.best,
                      std::isnan(q.sum) ? -1 : q.best};
    if (std::isnan(p.sum)) row.kl = NAN;
    if (std::isnan(p.sum + q.sum)) return row;
    const auto meanOf = [&](const auto& function) HWY_ATTR {
        forEachVector(length, [&](auto load, auto store) HWY_ATTR {
            const Vec change =
                hn::Sub(hn::Sub(load(kF, logits), splat(q.largest)), hn::Sub(load(kF, reference), splat(p.largest)));
            store(hn::IfThenElseZero(hn::Gt(load(kF, shares), splat(0)), hn::Mul(load(kF, shares), function(change))),
                  kF, terms);
        });
        return sumOf(terms, length) / p.sum;
    };
    const float drift = meanOf([](Vec change) HWY_ATTR { return change; });
    row.kl = std::max(std::log(double{q.sum} / p.sum) - drift, 0.0);
    // That is a difference of large terms. With d the centred change, it is also log E[exp d], whose terms are small.
    constexpr double kSmall = 1e-3;
    if (row.kl < kSmall)
        row.kl = std::log1p(std::max(0.0F, meanOf([&](Vec change) HWY_ATTR {
                                         const Vec centred =
                                             hn::Clamp(hn::Sub(change, splat(drift)), splat(-1e30F), splat(80));
                                         return hn::Sub(hn::Expm1(kF, hn::Max(centred, splat(-80))), centred);
                                     })));
    return row;
}

}  // namespace ql::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace cpu {

HWY_EXPORT(compareRow);

static RowDivergence compareRow(const float* reference, const float* logits, int64_t length, float* scratch) {
    return HWY_DYNAMIC_DISPATCH(compareRow)(reference, logits, length, scratch, scratch + length);
}

}  // namespace cpu

std::vector<RowDivergence> rowDivergences(const Tensor& reference, const Tensor& logits) {
    const int64_t length = reference.dim(-1);
    std::vector<RowDivergence> rows(reference.size() / std::max<int64_t>(length, 1));
    parallelFor(std::ssize(rows), grainFor(length), [&](int64_t first, int64_t last) {
        const Tensor scratch(DType::Float32, {2, length});
        for (int64_t row = first; row < last; ++row)
            rows[row] = cpu::compareRow(reference.data<float>() + row * length, logits.data<float>() + row * length,
                                        length, scratch.data<float>());
    });
    return rows;
}

}  // namespace ql
#endif
