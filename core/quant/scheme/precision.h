// The precisions that a user can choose. Each is a preset: a format for the weights, and one for the activations.
#pragma once

#include "core/support/choices.h"
#include "kernels/dtype.h"

namespace ql {

struct Format {
    DType type = DType::Float32;  // Int8 stands for any 8-bit integers
    bool isDynamic = false;       // its scale is computed in each run
};

struct LayerConfig {
    Format weights, activations;
};

enum class Precision : uint8_t { Fp32, Fp16, Bf16, Int8, Int8Dynamic };

struct PrecisionPreset {
    std::string_view name;   // in options and files
    std::string_view title;  // in the window
    LayerConfig config;
    double relativeTime;  // of a multiply-accumulate against FP32's, on hardware that has instructions for it
    uint32_t colour;      // 0xRRGGBB
};

/// In the order of Precision.
constexpr auto kPrecisions = std::to_array<PrecisionPreset>({
    {"fp32", "FP32", {}, 1, 0x69717D},
    {"fp16", "FP16", {{DType::Float16}, {DType::Float16}}, 0.55, 0x0072B2},
    {"bf16", "BF16", {{DType::BFloat16}, {DType::BFloat16}}, 0.6, 0x00805E},
    {"int8", "INT8", {{DType::Int8}, {DType::Int8}}, 0.3, 0xC25400},
    {"int8-dynamic", "INT8 dyn", {{DType::Int8}, {DType::Int8, true}}, 0.35, 0xA84D85},
});

constexpr auto kPrecisionNames = [] {
    std::array<std::string_view, kPrecisions.size()> names;
    std::ranges::transform(kPrecisions, names.begin(), &PrecisionPreset::name);
    return names;
}();

/// In any letter case. The error lists the names.
inline Precision parsePrecision(std::string_view name) {
    return parseChoice<Precision>(name, kPrecisionNames, "precision");
}

inline const PrecisionPreset& presetOf(Precision precision) { return kPrecisions[static_cast<size_t>(precision)]; }
inline const LayerConfig& configOf(Precision precision) { return presetOf(precision).config; }
inline std::string_view nameOf(Precision precision) { return presetOf(precision).name; }

inline bool hasIntegerWeights(Precision precision) { return isInteger(configOf(precision).weights.type); }
inline bool hasDynamicRanges(Precision precision) { return configOf(precision).activations.isDynamic; }
/// Whether its activations are integers whose ranges come from calibration.
inline bool hasStaticRanges(Precision precision) {
    return isInteger(configOf(precision).activations.type) && !hasDynamicRanges(precision);
}
/// The 16-bit float type that it computes in; Undefined for the other precisions.
inline DType halfTypeOf(Precision precision) {
    const DType type = configOf(precision).activations.type;
    return isHalf(type) ? type : DType::Undefined;
}

}  // namespace ql
