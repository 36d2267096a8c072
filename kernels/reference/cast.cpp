#include "kernels/reference/cast.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace ql::reference {
namespace {

template <class Work>
void withType(DType type, const Work& work) {
    switch (type) {
        case DType::Float32: return work(float{});
        case DType::Float64: return work(double{});
        case DType::Float16: return work(Eigen::half{});
        case DType::BFloat16: return work(Eigen::bfloat16{});
        case DType::Int2:
        case DType::Int4:
        case DType::Int8: return work(int8_t{});
        case DType::Bool:
        case DType::UInt2:
        case DType::UInt4:
        case DType::UInt8: return work(uint8_t{});
        case DType::Int16: return work(int16_t{});
        case DType::UInt16: return work(uint16_t{});
        case DType::Int32: return work(int32_t{});
        case DType::UInt32: return work(uint32_t{});
        case DType::Int64: return work(int64_t{});
        case DType::UInt64: return work(uint64_t{});
        default: unsupported("there is no native conversion for {}", type);
    }
}

/// Rounds to float towards the odd neighbour, so that rounding once more, to 16 bits, equals one direct rounding.
float roundToOdd(double value) {
    const auto near = static_cast<float>(value);
    if (!std::isfinite(near) || near == value || (std::bit_cast<uint32_t>(near) & 1U) != 0) return near;
    return std::nextafter(near, value > near ? HUGE_VALF : -HUGE_VALF);
}

template <class To, class Wide>
To convert(Wide value) {
    if constexpr (std::is_class_v<To>) {
        return To(roundToOdd(static_cast<double>(value)));
    } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<Wide>) {
        if (std::isnan(value)) return 0;
        if (value >= 0x1p63)
            return std::is_same_v<To, uint64_t> && value < 0x1p64 ? static_cast<To>(value)
                                                                  : std::numeric_limits<To>::max();
        return static_cast<To>(static_cast<int64_t>(std::max(value, -0x1p63)));
    } else {
        return static_cast<To>(value);
    }
}

template <class Wide>
void castThrough(const void* from, DType fromType, void* to, DType toType, int64_t count) {
    constexpr int64_t kBlock = 256;
    std::array<Wide, kBlock> wide;
    for (int64_t first = 0; first < count; first += kBlock) {
        const int64_t n = std::min(kBlock, count - first);
        withType(fromType, [&]<class From>(From) {
            const From* in = static_cast<const From*>(from) + first;
            std::transform(in, in + n, wide.begin(), [](From value) { return static_cast<Wide>(value); });
        });
        if (toType == DType::Bool)
            for (int64_t i = 0; i < n; ++i) wide[i] = wide[i] != 0 ? 1 : 0;
        withType(toType, [&]<class To>(To) {
            std::transform(wide.begin(), wide.begin() + n, static_cast<To*>(to) + first, convert<To, Wide>);
        });
    }
}

/// A narrow integer keeps only its own bits, extended to the byte.
void wrapNarrow(uint8_t* bytes, DType type, int64_t count) {
    const int spare = 8 - storedBits(type);
    const bool isSigned = integerLimits(type).first < 0;
    for (int64_t i = 0; i < count; ++i) {
        const auto high = static_cast<uint8_t>(bytes[i] << spare);
        bytes[i] = isSigned ? static_cast<int8_t>(high) >> spare : high >> spare;
    }
}

}  // namespace

void cast(const void* from, DType fromType, void* to, DType toType, int64_t count) {
    if (!isNumeric(fromType) || !isNumeric(toType))
        unsupported("there is no native conversion from {} to {}", fromType, toType);
    if (isFloat(fromType)) {
        castThrough<double>(from, fromType, to, toType, count);
    } else if (fromType == DType::UInt64) {
        castThrough<uint64_t>(from, fromType, to, toType, count);
    } else {
        castThrough<int64_t>(from, fromType, to, toType, count);
    }
    if (storedBits(toType) < 8) wrapNarrow(static_cast<uint8_t*>(to), toType, count);
}

}  // namespace ql::reference
