#include "kernels/float8.h"

#include <array>
#include <bit>
#include <cmath>

#include "kernels/parallel.h"

namespace ql {
namespace {

constexpr uint32_t kNan = 0x7F;

uint8_t encode(float value, bool saturates) {
    constexpr float kLeastNormal = 0x1p-6F;
    constexpr float kSubnormalMagic = 0x1p14F;  // its last bit is worth the least subnormal
    constexpr uint32_t kBiasGap = (127 - 7) << 3;
    const float size = std::abs(value);
    const auto bits = std::bit_cast<uint32_t>(size);
    const uint32_t code =
        size < kLeastNormal ? std::bit_cast<uint32_t>(size + kSubnormalMagic) - std::bit_cast<uint32_t>(kSubnormalMagic)
                            : ((bits + 0x7FFFF + (bits >> 20 & 1)) >> 20) - kBiasGap;
    return (std::signbit(value) ? 0x80 : 0) | std::min(code, saturates && !std::isnan(value) ? kNan - 1 : kNan);
}

float decode(uint32_t code) {
    const auto exponent = static_cast<int>(code >> 3 & 15);
    const float size = (code & kNan) == kNan ? NAN
                                             : std::ldexp(static_cast<float>((code & 7) + (exponent > 0 ? 8 : 0)),
                                                          std::max(exponent, 1) - 10);
    return code >= 0x80 ? -size : size;
}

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
    return convertAll<float, uint8_t>(x, DType::Float8E4M3, [=](float value) { return encode(value, saturates); });
}

Tensor fromFloat8(const Tensor& x) {
    std::array<float, 256> values{};
    for (uint32_t code = 0; code < values.size(); ++code) values[code] = decode(code);
    return convertAll<uint8_t, float>(x, DType::Float32, [&](uint8_t code) { return values[code]; });
}

}  // namespace ql
