// One element's arithmetic, for a GPU's threads and for the tests that run the same code on the CPU. NVRTC compiles
// this header too, so it may use only the integer types, memcpy and the C library's mathematical functions.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/element_type.h"
#include "kernels/function.h"

#if defined(__CUDACC_RTC__)
#define QL_ANYWHERE __device__ __forceinline__
#elif defined(__CUDACC__)
#define QL_ANYWHERE __host__ __device__ __forceinline__
#else
#define QL_ANYWHERE inline
#endif

// A GPU keeps an array in registers only if every index into it is a constant.
#ifdef __CUDA_ARCH__
#define QL_UNROLL _Pragma("unroll")
#else
#define QL_UNROLL
#endif

namespace ql::device {

template <class To, class From>
QL_ANYWHERE To sameBits(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

QL_ANYWHERE bool isNan(float x) { return (sameBits<uint32_t>(x) << 1) > 0xFF000000U; }
QL_ANYWHERE bool isFinite(float x) { return (sameBits<uint32_t>(x) << 1) < 0xFF000000U; }

QL_ANYWHERE float fromFloat16(uint16_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t size = (bits & 0x7FFFU) << 13;
    if (size >= 0x0F800000U) return sameBits<float>(sign | size | 0x7F800000U);
    return sameBits<float>(sign | size) * 0x1p112F;  // also right for subnormals, which are never flushed
#endif
}

QL_ANYWHERE uint16_t toFloat16(float x) {
#ifdef __CUDA_ARCH__
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#else
    const uint32_t sign = sameBits<uint32_t>(x) >> 16 & 0x8000U;
    const uint32_t size = sameBits<uint32_t>(x) & 0x7FFFFFFFU;
    if (size >= 0x47800000U) return sign | (isNan(x) ? 0x7E00U : 0x7C00U);
    if (size < 0x38800000U)
        return sign | (sameBits<uint32_t>(sameBits<float>(size) + 0.5F) - 0x3F000000U);  // the sum rounds it
    return sign | (size - 0x38000000U + 0xFFFU + (size >> 13 & 1)) >> 13;
#endif
}

QL_ANYWHERE float fromBFloat16(uint16_t bits) { return sameBits<float>(uint32_t{bits} << 16); }

QL_ANYWHERE uint16_t toBFloat16(float x) {
    const auto bits = sameBits<uint32_t>(x);
    return isNan(x) ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16 & 1)) >> 16;
}

/// The 8-bit float E4M3, which has no infinities.
QL_ANYWHERE float fromFloat8(uint8_t code) {
    if ((code & 0x7FU) == 0x7FU) return sameBits<float>((code & 0x80U) << 24 | 0x7FC00000U);
    return sameBits<float>((code & 0x80U) << 24 | (code & 0x7FU) << 20) * 0x1p120F;
}

/// Rounds to the nearest value, and of two to the even one. A value that is too large becomes NaN.
QL_ANYWHERE uint8_t toFloat8(float x) {
    constexpr float kLeastNormal = 0x1p-6F;
    constexpr float kSubnormalMagic = 0x1p14F;  // its last bit is worth the least subnormal
    constexpr uint32_t kBiasGap = (127 - 7) << 3;
    const float size = fabsf(x);
    const auto bits = sameBits<uint32_t>(size);
    const uint32_t code = size < kLeastNormal
                              ? sameBits<uint32_t>(size + kSubnormalMagic) - sameBits<uint32_t>(kSubnormalMagic)
                              : ((bits + 0x7FFFF + (bits >> 20 & 1)) >> 20) - kBiasGap;
    return (sameBits<uint32_t>(x) >> 24 & 0x80U) | (code < 0x7FU ? code : 0x7FU);
}

/// The size of the types that `load` reads, and 1 for all others.
QL_ANYWHERE constexpr int bytesOf(DType type) {
    if (type == DType::Int64) return 8;
    if (type == DType::Float32 || type == DType::Int32) return 4;
    return type == DType::Float16 || type == DType::BFloat16 || type == DType::Int16 || type == DType::UInt16 ? 2 : 1;
}

/// The value of an element of up to four bytes, from the lowest bits of a word.
QL_ANYWHERE float decode(DType type, uint32_t bits) {
    switch (type) {
        case DType::Float32: return sameBits<float>(bits);
        case DType::Float16: return fromFloat16(static_cast<uint16_t>(bits));
        case DType::BFloat16: return fromBFloat16(static_cast<uint16_t>(bits));
        case DType::Float8E4M3: return fromFloat8(static_cast<uint8_t>(bits));
        case DType::Int32: return static_cast<float>(static_cast<int32_t>(bits));
        case DType::Int16: return static_cast<int16_t>(bits);
        case DType::UInt16: return static_cast<uint16_t>(bits);
        case DType::Int8:
        case DType::Int4:
        case DType::Int2: return static_cast<int8_t>(bits);
        default: return static_cast<uint8_t>(bits);
    }
}

/// The inverse of decode(). An integer must already be whole and in range.
QL_ANYWHERE uint32_t encode(DType type, float value) {
    switch (type) {
        case DType::Float32: return sameBits<uint32_t>(value);
        case DType::Float16: return toFloat16(value);
        case DType::BFloat16: return toBFloat16(value);
        case DType::Float8E4M3: return toFloat8(value);
        case DType::Bool: return value != 0 ? 1 : 0;
        default: return static_cast<int32_t>(value) & (bytesOf(type) == 2 ? 0xFFFF : 0xFF);
    }
}

QL_ANYWHERE float load(const void* data, DType type, int64_t i) {
    switch (bytesOf(type)) {
        case 1: return decode(type, static_cast<const uint8_t*>(data)[i]);
        case 2: return decode(type, static_cast<const uint16_t*>(data)[i]);
        case 8: return static_cast<float>(static_cast<const int64_t*>(data)[i]);
        default:
            return type == DType::Float32 ? static_cast<const float*>(data)[i]
                                          : static_cast<float>(static_cast<const int32_t*>(data)[i]);
    }
}

QL_ANYWHERE void store(void* data, DType type, int64_t i, float value) {
    switch (bytesOf(type)) {
        case 1: static_cast<uint8_t*>(data)[i] = static_cast<uint8_t>(encode(type, value)); break;
        case 2: static_cast<uint16_t*>(data)[i] = static_cast<uint16_t>(encode(type, value)); break;
        default: static_cast<float*>(data)[i] = value;
    }
}

/// The value as a float of this type holds it.
QL_ANYWHERE float roundTo(DType type, float value) {
    if (type == DType::Float16) return fromFloat16(toFloat16(value));
    return type == DType::BFloat16 ? fromBFloat16(toBFloat16(value)) : value;
}

QL_ANYWHERE void copyElement(const void* from, int64_t source, void* to, int64_t target, int bytes) {
    switch (bytes) {
        case 1: static_cast<uint8_t*>(to)[target] = static_cast<const uint8_t*>(from)[source]; break;
        case 2: static_cast<uint16_t*>(to)[target] = static_cast<const uint16_t*>(from)[source]; break;
        case 4: static_cast<uint32_t*>(to)[target] = static_cast<const uint32_t*>(from)[source]; break;
        default: static_cast<uint64_t*>(to)[target] = static_cast<const uint64_t*>(from)[source];
    }
}

/// These pass NaN on.
QL_ANYWHERE float greater(float a, float b) { return a < b || isNan(b) ? b : a; }
QL_ANYWHERE float lesser(float a, float b) { return b < a || isNan(b) ? b : a; }

/// The remainder that has the divisor's sign, even where it is zero.
QL_ANYWHERE float flooredRemainder(float a, float b) {
    const float rest = fmodf(a, b);
    return copysignf(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
}

QL_ANYWHERE float quantizeValue(float x, float scale, float zero, float low, float high) {
    return fminf(fmaxf(rintf(x / scale) + zero, low), high);
}

QL_ANYWHERE float computeValue(Fn fn, float a, float b, float c, float low, float high) {
    // clang-format off
    switch (fn) {
        case Fn::Abs: return fabsf(a);
        case Fn::Acos: return acosf(a);
        case Fn::Acosh: return acoshf(a);
        case Fn::Asin: return asinf(a);
        case Fn::Asinh: return asinhf(a);
        case Fn::Atan: return atanf(a);
        case Fn::Atanh: return atanhf(a);
        case Fn::Ceil: return ceilf(a);
        case Fn::Cos: return cosf(a);
        case Fn::Cosh: return coshf(a);
        case Fn::Erf: return erff(a);
        case Fn::Exp: return expf(a);
        case Fn::Expm1: return expm1f(a);
        case Fn::Floor: return floorf(a);
        case Fn::IsNan: return isNan(a) ? 1 : 0;
        case Fn::Log: return logf(a);
        case Fn::Neg: return -a;
        case Fn::Round: return rintf(a);
        case Fn::RoundToFloat16: return fromFloat16(toFloat16(a));
        case Fn::RoundToBFloat16: return fromBFloat16(toBFloat16(a));
        case Fn::Sigmoid: return 1 / (1 + expf(-a));
        case Fn::Sign: return a == 0 || isNan(a) ? a : copysignf(1, a);
        case Fn::Sin: return sinf(a);
        case Fn::Sinh: return sinhf(a);
        case Fn::Softplus: return greater(a, 0) + log1pf(expf(-fabsf(a)));
        case Fn::Sqrt: return sqrtf(a);
        case Fn::Tan: return tanf(a);
        case Fn::Tanh: return tanhf(a);
        case Fn::Add: return a + b;
        case Fn::Sub: return a - b;
        case Fn::Mul: return a * b;
        case Fn::Div: return a / b;
        case Fn::Pow: return powf(a, b);
        case Fn::Mod: return flooredRemainder(a, b);
        case Fn::Fmod: return fmodf(a, b);
        case Fn::Max: return greater(a, b);
        case Fn::Min: return lesser(a, b);
        case Fn::Equal: return a == b ? 1 : 0;
        case Fn::Less: return a < b ? 1 : 0;
        case Fn::LessEqual: return a <= b ? 1 : 0;
        case Fn::Where: return a != 0 ? b : c;
        case Fn::Clip: return lesser(greater(a, b), c);
        case Fn::Quantize: return quantizeValue(a, b, c, low, high);
        case Fn::Dequantize: return (a - c) * b;
        default: return low;  // a constant
    }
    // clang-format on
}

}  // namespace ql::device
