#include "kernels/difference.h"

#include <cmath>

namespace ql {
namespace {

template <class T>
void addValues(const T* reference, const T* values, int64_t count, Difference& total) {
    double signal = 0;
    double noise = 0;
#pragma omp simd reduction(+ : signal, noise)
    for (int64_t i = 0; i < count; ++i) {
        const double expected = reference[i];
        const double error = expected - values[i];
        signal += expected * expected;
        noise += error * error;
    }
    if (!std::isfinite(signal + noise)) {
        signal = noise = 0;
        for (int64_t i = 0; i < count; ++i) {
            const double expected = reference[i];
            if (!std::isfinite(expected)) continue;
            signal += expected * expected;
            noise += std::isfinite(values[i]) ? (expected - values[i]) * (expected - values[i]) : HUGE_VAL;
        }
    }
    total.signal += signal;
    total.noise += noise;
}

}  // namespace

void Difference::add(const Tensor& reference, const Tensor& values) {
    count += reference.size();
    if (reference.shape() != values.shape()) {
        noise = HUGE_VAL;
        return;
    }
    const DType type = fitsFloat32(reference.type()) && fitsFloat32(values.type()) ? DType::Float32 : DType::Float64;
    const Tensor expected = reference.on(nullptr).to(type);
    const Tensor got = values.on(nullptr).to(type).inLayout(expected.layout());
    if (type == DType::Float32) return addValues(expected.data<float>(), got.data<float>(), got.size(), *this);
    addValues(expected.data<double>(), got.data<double>(), got.size(), *this);
}

double Difference::sqnr() const { return noise == 0 ? HUGE_VAL : 10 * std::log10(signal / noise); }

}  // namespace ql
