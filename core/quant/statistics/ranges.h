// Choosing a range from a histogram, and what quantizing to a range costs. No method reruns the model.
#pragma once

#include <array>

#include "kernels/statistics.h"

namespace ql {

enum class Method : uint8_t { MinMax, Percentile, Entropy, Mse };
constexpr std::array<std::string_view, 4> kMethodNames{"minmax", "percentile", "entropy", "mse"};

struct Calibration {
    Method method = Method::Mse;
    double percentile = 99.999;  // of the values lie below the range's top, and as many above its bottom

    bool operator==(const Calibration&) const = default;
};

struct Range {
    double low = 0, high = 0;

    bool operator==(const Range&) const = default;
};

/// The range always includes 0. For `symmetric` quantization, the methods that weigh error know that half the levels
/// are on each side.
Range chooseRange(const Statistics& statistics, const Calibration& calibration, bool symmetric = false);

/// For 16 bits and FP8, where a wider range costs next to nothing, and clipping a new value much: twice the extremes.
Range roomyRange(const Statistics& statistics);

/// How integers stand for a range: unsigned with a zero point, or signed and as far on each side of 0. FP8 is signed.
struct Quantizer {
    static Quantizer covering(Range range, bool symmetric, DType format = DType::Int8);
    /// The type of a Format that it has.
    DType format() const { return type == DType::UInt8 ? DType::Int8 : type == DType::UInt16 ? DType::Int16 : type; }

    DType type;
    float scale;
    int zero;

    /// From the least level to the greatest.
    Range span() const;
};

struct RangeCost {
    double clipped;  // the share of the finite values
    double sqnr;     // in dB, estimated from the histogram
};

RangeCost costOf(const Statistics& statistics, const Quantizer& quantizer);

}  // namespace ql
