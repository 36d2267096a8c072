#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "kernels/element_type.h"
#include "kernels/error.h"

namespace ql {

DType dtypeFromCode(int64_t onnxCode);
std::string_view dtypeName(DType type);

}  // namespace ql

template <>
struct std::formatter<ql::DType> : std::formatter<std::string_view> {  // NOLINT(bugprone-std-namespace-*)
    auto format(ql::DType type, auto& context) const {
        return std::formatter<std::string_view>::format(ql::dtypeName(type), context);
    }
};

namespace ql {

size_t elementSize(DType type);
int storedBits(DType type);  // in a file

inline bool isHalf(DType type) { return type == DType::Float16 || type == DType::BFloat16; }
inline bool isFloat(DType type) { return type == DType::Float32 || type == DType::Float64 || isHalf(type); }
inline bool isByte(DType type) { return type == DType::Int8 || type == DType::UInt8; }
bool isInteger(DType type);
inline bool isNumeric(DType type) { return isFloat(type) || isInteger(type) || type == DType::Bool; }

/// Whether float32 holds every value of the type exactly.
inline bool fitsFloat32(DType type) { return type == DType::Float32 || (isNumeric(type) && elementSize(type) <= 2); }

/// The least and greatest value of an integer type.
std::pair<double, double> integerLimits(DType type);

constexpr float kFloat16Max = 65504.0F;

template <class T>
inline constexpr DType kDTypeOf = DType::Undefined;
template <>
inline constexpr DType kDTypeOf<float> = DType::Float32;
template <>
inline constexpr DType kDTypeOf<double> = DType::Float64;
template <>
inline constexpr DType kDTypeOf<int8_t> = DType::Int8;
template <>
inline constexpr DType kDTypeOf<uint8_t> = DType::UInt8;
template <>
inline constexpr DType kDTypeOf<int32_t> = DType::Int32;
template <>
inline constexpr DType kDTypeOf<int64_t> = DType::Int64;
template <>
inline constexpr DType kDTypeOf<uint64_t> = DType::UInt64;

/// Calls `work` with a zero of the type that holds all of `type`'s values: float, double, int64_t or uint64_t.
/// Kernels that are not tuned per type compute in these four.
template <class Work>
auto withWideType(DType type, const Work& work) {
    if (!isNumeric(type)) unsupported("there is no native arithmetic on {}", type);
    if (type == DType::Float64) return work(double{});
    if (isFloat(type)) return work(float{});
    if (type == DType::UInt64) return work(uint64_t{});
    return work(int64_t{});
}

}  // namespace ql
