// One element's arithmetic, for a GPU's threads and for the tests that run the same code on the CPU.
#pragma once

#include <atomic>
#include <cmath>
#include <cstring>

#include "kernels/dtype.h"
#include "kernels/instruction.h"

#ifdef __CUDACC__
#define QL_ANYWHERE __host__ __device__ inline
#else
#define QL_ANYWHERE inline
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
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t size = (bits & 0x7FFFU) << 13;
    if (size >= 0x0F800000U) return sameBits<float>(sign | size | 0x7F800000U);
    return sameBits<float>(sign | size) * 0x1p112F;  // also right for subnormals, which are never flushed
}

QL_ANYWHERE uint16_t toFloat16(float x) {
    const uint32_t sign = sameBits<uint32_t>(x) >> 16 & 0x8000U;
    const uint32_t size = sameBits<uint32_t>(x) & 0x7FFFFFFFU;
    if (size >= 0x47800000U) return sign | (isNan(x) ? 0x7E00U : 0x7C00U);
    if (size < 0x38800000U)
        return sign | (sameBits<uint32_t>(sameBits<float>(size) + 0.5F) - 0x3F000000U);  // the sum rounds it
    return sign | (size - 0x38000000U + 0xFFFU + (size >> 13 & 1)) >> 13;
}

QL_ANYWHERE float fromBFloat16(uint16_t bits) { return sameBits<float>(uint32_t{bits} << 16); }

QL_ANYWHERE uint16_t toBFloat16(float x) {
    const auto bits = sameBits<uint32_t>(x);
    return isNan(x) ? 0x7FC0U : (bits + 0x7FFFU + (bits >> 16 & 1)) >> 16;
}

/// What `load` reads and `store` writes.
inline bool canStore(DType type) {
    return type == DType::Float32 || type == DType::Bool || isHalf(type) || isByte(type);
}
inline bool canLoad(DType type) { return canStore(type) || type == DType::Int32 || type == DType::Int64; }

QL_ANYWHERE float load(const void* data, DType type, int64_t i) {
    switch (type) {
        case DType::Float32: return static_cast<const float*>(data)[i];
        case DType::Float16: return fromFloat16(static_cast<const uint16_t*>(data)[i]);
        case DType::BFloat16: return fromBFloat16(static_cast<const uint16_t*>(data)[i]);
        case DType::Int8: return static_cast<const int8_t*>(data)[i];
        case DType::Int32: return static_cast<float>(static_cast<const int32_t*>(data)[i]);
        case DType::Int64: return static_cast<float>(static_cast<const int64_t*>(data)[i]);
        default: return static_cast<const uint8_t*>(data)[i];
    }
}

/// A byte must already be whole and in range.
QL_ANYWHERE void store(void* data, DType type, int64_t i, float value) {
    switch (type) {
        case DType::Float32: static_cast<float*>(data)[i] = value; break;
        case DType::Float16: static_cast<uint16_t*>(data)[i] = toFloat16(value); break;
        case DType::BFloat16: static_cast<uint16_t*>(data)[i] = toBFloat16(value); break;
        case DType::Bool: static_cast<uint8_t*>(data)[i] = value != 0 ? 1 : 0; break;
        default: static_cast<uint8_t*>(data)[i] = static_cast<uint8_t>(static_cast<int>(value));
    }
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

inline bool canCompute(Fn fn) { return fn != Fn::BitNot && (fn < Fn::BitAnd || fn > Fn::ShiftRight); }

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

/// Bits that rise with the value, and are never 0 for a finite one: zeroed memory then means "none yet".
QL_ANYWHERE uint32_t orderedBits(float x) {
    return sameBits<int32_t>(x) < 0 ? ~sameBits<uint32_t>(x) : sameBits<uint32_t>(x) | 0x80000000U;
}
QL_ANYWHERE float fromOrderedBits(uint32_t bits) {
    return bits == 0 ? -HUGE_VALF : sameBits<float>(bits >= 0x80000000U ? bits & 0x7FFFFFFFU : ~bits);
}

template <class T>
QL_ANYWHERE void addAtomically(T* total, T value) {
#ifdef __CUDA_ARCH__
    atomicAdd(total, value);
#else
    std::atomic_ref(*total) += value;
#endif
}

QL_ANYWHERE void raiseAtomically(uint32_t* greatest, uint32_t value) {
#ifdef __CUDA_ARCH__
    if (value > *greatest) atomicMax(greatest, value);  // a stale read only costs a needless update
#else
    const std::atomic_ref shared(*greatest);
    for (uint32_t seen = shared; seen < value && !shared.compare_exchange_weak(seen, value);) {
    }
#endif
}

}  // namespace ql::device
