#include "kernels/resample.h"

#include <cmath>

#include "kernels/device/kernels.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

double weightAt(const Filter& filter, double distance) {
    if (!filter.cubic) return std::max(0.0, 1 - distance);
    const double a = filter.cubicCoefficient;
    if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
    return distance < 2 ? ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a : 0;
}

std::vector<Tap> tapsAt(double coordinate, int64_t length, const Filter& filter) {
    const double reach = (filter.cubic ? 2 : 1) * filter.stretch;
    std::vector<Tap> taps;
    double total = 0;
    for (auto i = static_cast<int64_t>(std::floor(coordinate - reach)); static_cast<double>(i) < coordinate + reach;
         ++i) {
        const double weight = weightAt(filter, std::abs(static_cast<double>(i) - coordinate) / filter.stretch);
        if (weight == 0 || (filter.excludeOutside && (i < 0 || i >= length))) continue;
        taps.push_back({std::clamp<int64_t>(i, 0, length - 1), weight});
        total += weight;
    }
    for (Tap& tap : taps) tap.weight /= total;
    return taps;
}

template <class T>
Tensor resampleAs(const Tensor& x, size_t axis, const std::vector<std::vector<Tap>>& taps) {
    Shape shape = x.shape();
    const int64_t count = shape[axis] = std::ssize(taps);
    Tensor result(x.type(), shape, x.layout(), x.device());
    if (result.size() == 0) return result;
    const Tensor source = x.inLayout(result.layout());
    if (x.device() != nullptr) {
        device::resample(source, axis, taps, result);
        return result;
    }
    const int64_t inner = result.strides()[axis];
    parallelFor(result.size() / inner, grainFor(inner * 2), [&](int64_t first, int64_t last) {
        for (int64_t row = first; row < last; ++row) {
            T* out = result.data<T>() + row * inner;
            std::fill_n(out, inner, 0);
            for (const Tap& tap : taps[row % count]) {
                const T* from = source.data<T>() + (row / count * x.shape()[axis] + tap.index) * inner;
                const auto weight = static_cast<T>(tap.weight);
#pragma omp simd
                for (int64_t i = 0; i < inner; ++i) out[i] += weight * from[i];
            }
        }
    });
    return result;
}

}  // namespace

Tensor resample(const Tensor& x, size_t axis, const std::vector<double>& coordinates, const Filter& filter) {
    std::vector<std::vector<Tap>> taps;
    taps.reserve(coordinates.size());
    for (const double coordinate : coordinates) taps.push_back(tapsAt(coordinate, x.shape()[axis], filter));
    if (x.type() == DType::Float32) return resampleAs<float>(x, axis, taps);
    if (x.type() != DType::Float64) unsupported("there is no native interpolation of {}", x.type());
    return resampleAs<double>(x, axis, taps);
}

}  // namespace ql
