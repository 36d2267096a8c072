#include "kernels/float8.h"

#include <array>
#include <bit>
#include <cmath>

#include "kernels/device/element.h"
#include "kernels/expression.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

template <class From, class To, class Convert>
Tensor convertAll(const Tensor& x, DType type, const Convert& convert) {
    Tensor result(type, x.shape(), x.layout());
    parallelFor(x.size(), grainFor(1), [&](int64_t first, int64_t last) {
        std::transform(x.data<From>() + first, x.data<From>() + last, result.data<To>() + first, convert);
    });
    return result;
}

}  // namespace

Tensor toFloat8(const Tensor& x, bool saturates) {
    const float limit = saturates ? kFloat8Max : HUGE_VALF;
    if (x.device() != nullptr) {
        Program program;
        return evaluate(clip(load(program, x), -limit, limit), DType::Float32, DType::Float8E4M3);
    }
    return convertAll<float, uint8_t>(x, DType::Float8E4M3,
                                      [=](float value) { return device::toFloat8(std::clamp(value, -limit, limit)); });
}

Tensor fromFloat8(const Tensor& x) {
    if (x.device() != nullptr) return x.to(DType::Float32);
    std::array<float, 256> values{};  // a CPU is slow to compute the subnormals
    for (uint32_t code = 0; code < values.size(); ++code) values[code] = device::fromFloat8(code);
    return convertAll<uint8_t, float>(x, DType::Float32, [&](uint8_t code) { return values[code]; });
}

}  // namespace ql
