// The kinds of arithmetic that a layer can have: a type for its weights, and one for its activations. format.h adds the
// details of how they are quantized.
#pragma once

#include "core/support/choices.h"
#include "kernels/dtype.h"

namespace ql {

/// The type in which a layer holds its weights or its activations.
struct NumberType {
    DType type = DType::Float32;  // a signed integer type stands for any integers of its size
    bool isDynamic = false;       // the scale is computed at run time, not calibrated
};

struct LayerConfig {
    NumberType weights, activations;
};

enum class Precision : uint8_t { Fp32, Fp16, Bf16, Int8, Int8Dynamic, W8A16, W8, W4, Fp8 };

struct PrecisionPreset {
    std::string_view name;   // in options and files
    std::string_view title;  // in the window
    LayerConfig config;
    double relativeTime;  // of a multiply-accumulate, with FP32 as 1, on hardware that supports it
    uint32_t colour;      // 0xRRGGBB
};

/// One row for each Precision, in the order of that enum.
constexpr auto kPrecisions = std::to_array<PrecisionPreset>({
    {"fp32", "FP32", {}, 1, 0x69717D},
    {"fp16", "FP16", {{DType::Float16}, {DType::Float16}}, 0.55, 0x0072B2},
    {"bf16", "BF16", {{DType::BFloat16}, {DType::BFloat16}}, 0.6, 0x00805E},
    {"int8", "INT8", {{DType::Int8}, {DType::Int8}}, 0.3, 0xC25400},
    {"int8-dynamic", "INT8 dyn", {{DType::Int8}, {DType::Int8, true}}, 0.35, 0xA84D85},
    {"w8a16", "W8A16", {{DType::Int8}, {DType::Int16}}, 0.52, 0x8A6D00},
    {"w8", "W8", {{DType::Int8}, {}}, 0.5, 0x6A4FC9},
    {"w4", "W4", {{DType::Int4}, {}}, 0.45, 0xC0283C},
    {"fp8", "FP8", {{DType::Float8E4M3}, {DType::Float8E4M3}}, 0.32, 0x4A7D14},
});

constexpr auto kPrecisionNames = [] {
    std::array<std::string_view, kPrecisions.size()> names;
    std::ranges::transform(kPrecisions, names.begin(), &PrecisionPreset::name);
    return names;
}();

/// Reads a name in any letter case. An unknown name gives an error that lists the valid ones.
inline Precision parsePrecision(std::string_view name) {
    return parseChoice<Precision>(name, kPrecisionNames, "precision");
}

inline const PrecisionPreset& presetOf(Precision precision) { return kPrecisions[static_cast<size_t>(precision)]; }
inline const LayerConfig& configOf(Precision precision) { return presetOf(precision).config; }
inline std::string_view nameOf(Precision precision) { return presetOf(precision).name; }

inline bool hasIntegerWeights(Precision precision) { return isInteger(configOf(precision).weights.type); }
inline bool hasQuantizedWeights(Precision precision) { return !isFloat(configOf(precision).weights.type); }
/// Whether only the weights are quantized. A runtime's kernel may still quantize the activations internally.
inline bool isWeightOnly(Precision precision) {
    return hasQuantizedWeights(precision) && configOf(precision).activations.type == DType::Float32;
}
inline bool hasDynamicRanges(Precision precision) { return configOf(precision).activations.isDynamic; }
/// Whether the activations are quantized to ranges that come from calibration.
inline bool hasStaticRanges(Precision precision) {
    return !isFloat(configOf(precision).activations.type) && !hasDynamicRanges(precision);
}
inline bool hasStaticIntegers(Precision precision) {
    return hasStaticRanges(precision) && hasIntegerWeights(precision);
}
/// Whether the activations are quantized too, statically or dynamically.
inline bool quantizesActivations(Precision precision) {
    return hasQuantizedWeights(precision) && !isWeightOnly(precision);
}
inline int weightBitsOf(Precision precision) { return storedBits(configOf(precision).weights.type); }
/// Returns Float16 or BFloat16 for the two 16-bit float precisions, and Undefined for the others.
inline DType halfTypeOf(Precision precision) {
    const DType type = configOf(precision).activations.type;
    return isHalf(type) ? type : DType::Undefined;
}

}  // namespace ql
