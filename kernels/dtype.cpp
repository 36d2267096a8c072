#include "kernels/dtype.h"

#include <array>
#include <cmath>

namespace ql {
namespace {

struct Traits {
    std::string_view name;
    int bits;
    char integer = 0;  // 's'igned or 'u'nsigned
};

const Traits& traits(DType type) {
    static constexpr auto kTraits = std::to_array<Traits>({
        {"undefined", 0},      {"float32", 32},    {"uint8", 8, 'u'},   {"int8", 8, 's'},      {"uint16", 16, 'u'},
        {"int16", 16, 's'},    {"int32", 32, 's'}, {"int64", 64, 's'},  {"string", 0},         {"bool", 8},
        {"float16", 16},       {"float64", 64},    {"uint32", 32, 'u'}, {"uint64", 64, 'u'},   {"complex64", 64},
        {"complex128", 128},   {"bfloat16", 16},   {"float8e4m3fn", 8}, {"float8e4m3fnuz", 8}, {"float8e5m2", 8},
        {"float8e5m2fnuz", 8}, {"uint4", 4, 'u'},  {"int4", 4, 's'},    {"float4e2m1", 4},     {"float8e8m0", 8},
        {"uint2", 2, 'u'},     {"int2", 2, 's'},   {"non-tensor", 0},
    });
    return kTraits[static_cast<size_t>(type)];
}

}  // namespace

DType dtypeFromCode(int64_t onnxCode) {
    require(onnxCode >= 0 && onnxCode < static_cast<int>(DType::Opaque), "element type {} is unknown", onnxCode);
    return static_cast<DType>(onnxCode);
}

std::string_view dtypeName(DType type) { return traits(type).name; }
int storedBits(DType type) { return traits(type).bits; }
bool isInteger(DType type) { return traits(type).integer != 0; }
size_t elementSize(DType type) { return type == DType::String ? sizeof(std::string) : (storedBits(type) + 7) / 8; }

std::pair<double, double> integerLimits(DType type) {
    require(isInteger(type), "{} is not an integer type", type);
    const double count = std::ldexp(1.0, storedBits(type));
    return traits(type).integer == 's' ? std::pair(-count / 2, count / 2 - 1) : std::pair(0.0, count - 1);
}

}  // namespace ql
