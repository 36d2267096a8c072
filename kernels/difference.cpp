#include "kernels/difference.h"

#include <array>
#include <cmath>

#include "kernels/parallel.h"

namespace ql {
namespace {

template <class T>
Difference differenceOf(const T* reference, const T* values, int64_t count) {
    double signal = 0;
    double noise = 0;
    double power = 0;
    double largest = 0;
#pragma omp simd reduction(+ : signal, noise, power) reduction(max : largest)
    for (int64_t i = 0; i < count; ++i) {
        const double expected = reference[i];
        const double got = values[i];
        signal += expected * expected;
        noise += (expected - got) * (expected - got);
        power += got * got;
        largest = largest > std::abs(expected - got) ? largest : std::abs(expected - got);
    }
    if (std::isfinite(signal + noise)) return {signal, noise, power, largest, static_cast<uint64_t>(count)};
    Difference total;
    for (int64_t i = 0; i < count; ++i) {
        const double expected = reference[i];
        if (!std::isfinite(expected)) {
            ++total.skipped;
            continue;
        }
        const double got = std::isfinite(values[i]) ? values[i] : HUGE_VAL;
        total.merge({expected * expected, (expected - got) * (expected - got), got * got, std::abs(expected - got), 1});
    }
    return total;
}

}  // namespace

void Difference::add(const Tensor& reference, const Tensor& values) {
    if (reference.shape() != values.shape()) {
        count += reference.size();
        noise = largest = HUGE_VAL;
        return;
    }
    const DType type = fitsFloat32(reference.type()) && fitsFloat32(values.type()) ? DType::Float32 : DType::Float64;
    const Tensor expected = reference.on(nullptr).to(type);
    const Tensor got = values.on(nullptr).to(type).inLayout(expected.layout());
    merge(type == DType::Float32 ? differenceOf(expected.data<float>(), got.data<float>(), got.size())
                                 : differenceOf(expected.data<double>(), got.data<double>(), got.size()));
}

std::vector<Difference> differenceByChannel(const Tensor& reference, const Tensor& values, size_t axis) {
    std::vector<Difference> channels(reference.shape()[axis]);
    if (reference.size() == 0) return channels;
    const Tensor expected = reference.on(nullptr).to(DType::Float32);
    const Tensor got = values.on(nullptr).to(DType::Float32).inLayout(expected.layout());
    const int64_t count = std::ssize(channels);
    const int64_t inner = expected.strides()[axis];
    const int64_t rows = expected.size() / (count * inner);
    // Where channels vary fastest, a few rows at a time are turned round, so that each channel's values lie together.
    constexpr int64_t kRows = 64;
    parallelFor(count, grainFor(rows * inner), [&](int64_t first, int64_t last) {
        std::array<float, kRows> a{};
        std::array<float, kRows> b{};
        for (int64_t row = 0; row < rows; row += inner == 1 ? kRows : 1) {
            const int64_t length = inner == 1 ? std::min(kRows, rows - row) : inner;
            for (int64_t channel = first; channel < last; ++channel) {
                const float* x = expected.data<float>() + (row * count + channel) * inner;
                const float* y = got.data<float>() + (row * count + channel) * inner;
                for (int64_t i = 0; i < length && inner == 1; ++i)
                    std::tie(a[i], b[i]) = std::pair(x[i * count], y[i * count]);
                channels[channel].merge(differenceOf(inner == 1 ? a.data() : x, inner == 1 ? b.data() : y, length));
            }
        }
    });
    return channels;
}

void Difference::merge(const Difference& other) {
    signal += other.signal;
    noise += other.noise;
    power += other.power;
    largest = std::max(largest, other.largest);
    count += other.count;
    skipped += other.skipped;
}

double Difference::sqnr() const { return noise == 0 ? HUGE_VAL : 10 * std::log10(signal / noise); }

double Difference::cosine() const {
    if (noise == 0) return 1;
    if (!std::isfinite(noise) || signal == 0 || power == 0) return 0;
    return std::clamp((signal + power - noise) / (2 * std::sqrt(signal) * std::sqrt(power)), -1.0, 1.0);
}

}  // namespace ql
