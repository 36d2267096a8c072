#include "kernels/pooling.h"

#include <cmath>

#include "kernels/parallel.h"

namespace ql::reference {
namespace {

/// For each output position, how many taps an average divides by.
std::vector<int64_t> divisors(const Pooling& pooling) {
    Window window = pooling.window;
    for (size_t axis = 0; axis < window.rank() && pooling.kind == PoolKind::AveragePadded; ++axis) {
        window.input[axis] += window.padBegin[axis] + window.padEnd[axis];
        window.padBegin[axis] = 0;
    }
    const std::vector<int64_t> taps = window.taps();
    const int64_t tapCount = elementCount(window.kernel);
    std::vector<int64_t> counts(elementCount(window.output));
    for (size_t i = 0; i < taps.size(); ++i) counts[i / tapCount] += taps[i] >= 0 ? 1 : 0;
    return counts;
}

}  // namespace

Tensor pool(const Pooling& pooling, const Tensor& x, Tensor* positions) {
    const Window& window = pooling.window;
    const Tensor input = x.plain().to(DType::Float64);
    const Tensor result(DType::Float64, window.resultShape(x.dim(0), x.dim(1)));
    if (positions != nullptr) *positions = Tensor(DType::Int64, result.shape());
    const std::vector<int64_t> taps = window.taps();
    const std::vector<int64_t> counts = divisors(pooling);
    const int64_t tapCount = elementCount(window.kernel);
    const int64_t inSize = elementCount(window.input);
    const int64_t outSize = elementCount(window.output);
    parallelFor(result.size(), grainFor(tapCount), [&](int64_t first, int64_t last) {
        for (int64_t i = first; i < last; ++i) {
            const int64_t plane = i / outSize * inSize;
            double value = pooling.kind == PoolKind::Max ? -HUGE_VAL : 0;
            int64_t best = -1;
            for (const int64_t tap : std::span(taps).subspan(i % outSize * tapCount, tapCount)) {
                if (tap < 0) continue;
                const double element = input.data<double>()[plane + tap];
                if (pooling.kind != PoolKind::Max) {
                    value += pooling.kind == PoolKind::Norm ? std::pow(std::abs(element), pooling.power) : element;
                } else if (element > value || best < 0 || std::isnan(value)) {
                    value = element;
                    best = plane + tap;
                }
            }
            if (pooling.kind == PoolKind::Norm) {
                value = std::pow(value, 1 / pooling.power);
            } else if (pooling.kind != PoolKind::Max) {
                value /= static_cast<double>(std::max<int64_t>(counts[i % outSize], 1));
            }
            result.data<double>()[i] = value;
            if (positions != nullptr) positions->data<int64_t>()[i] = best;
        }
    });
    return result.to(x.type());
}

}  // namespace ql::reference
