// Chooses a quantization range from a histogram, and estimates the error of a range. No method reruns the model.
#pragma once

#include <array>

#include <functional>
#include "kernels/statistics.h"

namespace ql {

enum class Method : uint8_t { MinMax, Percentile, Entropy, Mse };
constexpr std::array<std::string_view, 4> kMethodNames{"minmax", "percentile", "entropy", "mse"};

struct Calibration {
    Method method = Method::Mse;
    /// For Method::Percentile: the percentage of values below the range's top, and likewise above its bottom.
    double percentile = 99.999;
    double clippingWeight = 1;  // for Method::Mse: how many times an error of clipping counts

    bool operator==(const Calibration&) const = default;
};

/// What the MSE method is for the smoothed input of a MatMul or Gemm. The values that remain extreme there mostly
/// belong to a few tokens, such as the one that every attention head rests on, and the outputs depend on those far
/// more.
constexpr Calibration kForSmoothedTokens{.clippingWeight = 100};

struct Range {
    double low = 0, high = 0;

    bool operator==(const Range&) const = default;
};

/// Returns the range that the calibration method chooses. It always includes 0. With `symmetric`, the MSE method
/// assumes that half of the levels lie on each side of 0.
Range chooseRange(const Statistics& statistics, const Calibration& calibration, bool symmetric = false);

struct RangeError {
    double total, clipping;
};

/// Searches for the range within `whole` that has the least error. It shrinks each end in turn, in steps of 1%, down to
/// about a thousandth.
Range leastCostlyRange(Range whole, bool symmetric, const std::function<RangeError(Range)>& errorOf);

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

/// Returns the mean squared error of rounding to a float type, as a fraction of the values' mean square.
double relativeNoiseOf(DType type);

/// Estimates the sum of the squared errors of rounding and clipping.
double squaredErrorOf(const Statistics& statistics, const Quantizer& quantizer);

struct RangeCost {
    double clipped;  // the fraction of the finite values that is clipped
    double sqnr;     // in dB, estimated from the histogram
};

RangeCost costOf(const Statistics& statistics, const Quantizer& quantizer);

}  // namespace ql
