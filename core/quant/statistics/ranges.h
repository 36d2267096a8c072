// Chooses a quantization range from a histogram, and estimates the error of a range. No method reruns the model.
#pragma once

#include <array>

#include "kernels/statistics.h"

namespace ql {

enum class Method : uint8_t { MinMax, Percentile, Entropy, Mse };
constexpr std::array<std::string_view, 4> kMethodNames{"minmax", "percentile", "entropy", "mse"};

struct Calibration {
    Method method = Method::Mse;
    /// For Method::Percentile: the percentage of values below the range's top, and likewise above its bottom.
    double percentile = 99.999;

    bool operator==(const Calibration&) const = default;
};

struct Range {
    double low = 0, high = 0;

    bool operator==(const Range&) const = default;
};

/// Returns the range that the calibration method chooses. It always includes 0. With `symmetric`, the MSE method
/// assumes that half of the levels lie on each side of 0.
Range chooseRange(const Statistics& statistics, const Calibration& calibration, bool symmetric = false);

/// Returns twice the observed extremes. This is the range for 16-bit integers and FP8, where headroom costs almost no
/// accuracy, but clipping an unseen value costs much.
Range rangeWithHeadroom(const Statistics& statistics);

/// The type, scale and zero point that a tensor is quantized with. Asymmetric quantizers are unsigned. Symmetric ones,
/// which include all FP8 quantizers, are signed with a zero point of 0.
struct Quantizer {
    /// Returns the quantizer whose levels cover `range` and 0. `format` is Int8, Int16 or an FP8 type.
    static Quantizer covering(Range range, bool symmetric, DType format = DType::Int8);
    /// Returns `type` without its signedness, as LayerConfig names it: UInt8 becomes Int8, and UInt16 becomes Int16.
    DType format() const { return type == DType::UInt8 ? DType::Int8 : type == DType::UInt16 ? DType::Int16 : type; }

    DType type;
    float scale;
    int zero;

    /// Returns the real values of the least and the greatest level.
    Range span() const;
};

struct RangeCost {
    double clipped;  // the fraction of the finite values that is clipped
    double sqnr;     // in dB, estimated from the histogram
};

RangeCost costOf(const Statistics& statistics, const Quantizer& quantizer);

}  // namespace ql
