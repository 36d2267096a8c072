#include "kernels/reduce.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/device/kernels.h"
#include "kernels/movement.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

/// Unsigned arithmetic wraps where signed is undefined.
template <class T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;

struct Lanes {
    int64_t outer, length, inner;

    Lanes(const Shape& shape, size_t first, size_t last)
        : outer(sizeBetween(shape, 0, first)), length(sizeBetween(shape, first, last)), inner(sizeFrom(shape, last)) {}
    int64_t start(int64_t lane, int64_t laneLength) const { return lane / inner * laneLength * inner + lane % inner; }
};

template <class T, class A, class Combine>
void fold(const T* x, const Lanes& lanes, A neutral, const Combine& combine, double divisor, T* out) {
    parallelFor(lanes.outer, grainFor(lanes.length * lanes.inner), [&](int64_t first, int64_t last) {
        std::vector<A> totals(lanes.inner);
        for (int64_t outer = first; outer < last; ++outer) {
            const T* from = x + outer * lanes.length * lanes.inner;
            if (lanes.inner == 1) {
                totals[0] = std::accumulate(from, from + lanes.length, neutral, combine);
            } else {
                std::ranges::fill(totals, neutral);
                for (int64_t k = 0; k < lanes.length; ++k, from += lanes.inner)
                    for (int64_t i = 0; i < lanes.inner; ++i) totals[i] = combine(totals[i], from[i]);
            }
            for (int64_t i = 0; i < lanes.inner; ++i) {
                if constexpr (std::is_integral_v<T>) {
                    out[outer * lanes.inner + i] = static_cast<T>(totals[i]) / std::max<T>(static_cast<T>(divisor), 1);
                } else {
                    out[outer * lanes.inner + i] = static_cast<T>(totals[i] / divisor);
                }
            }
        }
    });
}

template <class T>
std::pair<T, T> limitsOf(DType type) {
    if constexpr (std::is_floating_point_v<T>) {
        return {-std::numeric_limits<T>::infinity(), std::numeric_limits<T>::infinity()};
    } else {
        if (elementSize(type) == sizeof(T)) return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
        const auto [low, high] = type == DType::Bool ? std::pair(0.0, 1.0) : integerLimits(type);
        return {static_cast<T>(low), static_cast<T>(high)};
    }
}

/// Adds whole rows in float32, as runtimes do, and only the totals of long runs of rows in double.
Tensor sumRows(const Tensor& x, const Lanes& lanes, double divisor, const Shape& shape) {
    constexpr int64_t kRun = 1024;
    Tensor result(DType::Float32, shape);
    parallelFor(lanes.outer, grainFor(lanes.length * lanes.inner), [&](int64_t first, int64_t last) {
        for (int64_t outer = first; outer < last; ++outer) {
            float* sums = result.data<float>() + outer * lanes.inner;
            std::vector<double> totals(lanes.inner);
            for (int64_t start = 0; start < lanes.length; start += kRun) {
                std::fill_n(sums, lanes.inner, 0);
                for (int64_t row = start; row < std::min(start + kRun, lanes.length); ++row) {
                    const float* from = x.data<float>() + (outer * lanes.length + row) * lanes.inner;
#pragma omp simd
                    for (int64_t i = 0; i < lanes.inner; ++i) sums[i] += from[i];
                }
                for (int64_t i = 0; i < lanes.inner; ++i) totals[i] += sums[i];
            }
            for (int64_t i = 0; i < lanes.inner; ++i) sums[i] = static_cast<float>(totals[i] / divisor);
        }
    });
    return result;
}

Tensor reduceLanes(const Tensor& x, const Lanes& lanes, Reduction reduction, const Shape& shape) {
    if (x.device() != nullptr) return device::reduce(x, lanes.length, lanes.inner, reduction, shape);
    const double divisor = reduction == Reduction::Mean ? static_cast<double>(lanes.length) : 1;
    if (x.type() == DType::Float32 && lanes.inner > 1 && reduction <= Reduction::Mean)
        return sumRows(x, lanes, divisor, shape);
    return withWideType(x.type(), [&]<class T>(T) {
        using A = Accumulator<T>;
        const Tensor wide = x.to(kDTypeOf<T>);
        const Tensor result(kDTypeOf<T>, shape);
        const auto run = [&](auto neutral, auto combine) {
            fold(wide.data<T>(), lanes, neutral, combine, divisor, result.data<T>());
        };
        const auto [least, greatest] = limitsOf<T>(x.type());
        switch (reduction) {
            case Reduction::Prod: run(A{1}, [](A a, T b) { return a * b; }); break;
            case Reduction::Max: run(least, [](T a, T b) { return b > a || std::isnan(b) ? b : a; }); break;
            case Reduction::Min: run(greatest, [](T a, T b) { return b < a || std::isnan(b) ? b : a; }); break;
            default: run(A{0}, [](A a, T b) { return a + b; });
        }
        return result.to(x.type());
    });
}

}  // namespace

Tensor reduce(const Tensor& x, const std::vector<bool>& axes, Reduction reduction) {
    Shape shape = x.shape();
    Shape order;
    Shape reduced;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) (axes[axis] ? reduced : order).push_back(axis);
    for (const int64_t axis : reduced) shape[axis] = 1;
    if (x.layout() == Layout::ChannelsLast && order == Shape{0, 1}) {  // global pooling, without reordering
        const Shape memory{x.dim(0), sizeFrom(x.shape(), 2), x.dim(1)};
        return reduceLanes(x, Lanes(memory, 1, 2), reduction, shape);
    }
    if (!reduced.empty() && reduced.back() - reduced.front() + 1 == std::ssize(reduced))
        return reduceLanes(x.plain(), Lanes(x.shape(), reduced.front(), reduced.back() + 1), reduction, shape);
    const size_t kept = order.size();
    order.insert(order.end(), reduced.begin(), reduced.end());
    const Tensor moved = transpose(x, order);
    return reduceLanes(moved, Lanes(moved.shape(), kept, x.rank()), reduction, shape);
}

Tensor rankAlong(const Tensor& x, size_t axis, int64_t count, bool largest, bool lastOfEqual) {
    const Lanes lanes(x.shape(), axis, axis + 1);
    require(count >= 0 && count <= lanes.length, "cannot take {} values from an axis of {}", count, lanes.length);
    Shape shape = x.shape();
    shape[axis] = count;
    Tensor result(DType::Int64, shape);
    withWideType(x.type(), [&]<class T>(T) {
        const Tensor wide = x.plain().to(kDTypeOf<T>);
        parallelFor(lanes.outer * lanes.inner, grainFor(lanes.length * 4), [&](int64_t first, int64_t last) {
            std::vector<int64_t> order(lanes.length);
            for (int64_t lane = first; lane < last; ++lane) {
                const T* values = wide.data<T>() + lanes.start(lane, lanes.length);
                std::iota(order.begin(), order.end(), 0);
                std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](int64_t i, int64_t j) {
                    const T a = values[i * lanes.inner];
                    const T b = values[j * lanes.inner];
                    if (std::isnan(a) != std::isnan(b)) return std::isnan(a) == largest;
                    return a < b || b < a ? (a > b) == largest : (lastOfEqual ? i > j : i < j);
                });
                for (int64_t k = 0; k < count; ++k)
                    result.data<int64_t>()[lanes.start(lane, count) + k * lanes.inner] = order[k];
            }
        });
    });
    return result;
}

Tensor accumulate(const Tensor& x, size_t axis, Reduction reduction, bool exclusive, bool reverse) {
    const Lanes lanes(x.shape(), axis, axis + 1);
    return withWideType(x.type(), [&]<class T>(T) {
        const Tensor result = x.plain().to(kDTypeOf<T>).clone();
        for (int64_t lane = 0; lane < lanes.outer * lanes.inner; ++lane) {
            Accumulator<T> total = reduction == Reduction::Prod ? 1 : 0;
            for (int64_t k = 0; k < lanes.length; ++k) {
                T& value = result.data<T>()[lanes.start(lane, lanes.length) +
                                            (reverse ? lanes.length - 1 - k : k) * lanes.inner];
                const auto before = total;
                total = reduction == Reduction::Prod ? total * value : total + value;
                value = static_cast<T>(exclusive ? before : total);
            }
        }
        return result.to(x.type());
    });
}

}  // namespace ql
