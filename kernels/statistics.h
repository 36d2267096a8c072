// Statistics that merge exactly. A value's bin is its leading float32 bits: sign, exponent and 8 bits of mantissa. No
// range is needed in advance, an outlier costs no resolution, and counts do not depend on order.
#pragma once

#include <bit>
#include <cmath>

#include "kernels/tensor.h"

namespace ql {

constexpr int kBinShift = 15;
constexpr uint32_t kBinKeys = 1U << (32 - kBinShift);

/// Keys rise with the value.
constexpr uint32_t binKeyOfBits(uint32_t leading) {
    return leading < kBinKeys / 2 ? leading + kBinKeys / 2 : kBinKeys - 1 - leading;
}
inline uint32_t binKey(float value) { return binKeyOfBits(std::bit_cast<uint32_t>(value) >> kBinShift); }

struct Bin {
    uint32_t key;
    uint64_t count;

    double lower() const;
    double upper() const;
    double centre() const { return (lower() + upper()) / 2; }
    bool operator==(const Bin&) const = default;
};

struct Statistics {
    uint64_t count = 0;  // of finite values, zeros included
    uint64_t zeros = 0, nans = 0, infs = 0;
    double min = HUGE_VAL, max = -HUGE_VAL, mean = 0;
    double squares = 0;     // around the mean
    std::vector<Bin> bins;  // the occupied ones, in order; finite non-zero values only

    double deviation() const { return count > 0 ? std::sqrt(squares / static_cast<double>(count)) : 0; }
    double magnitude() const { return count > 0 ? std::max(-min, max) : 0; }
    double zeroShare() const { return count > 0 ? static_cast<double>(zeros) / static_cast<double>(count) : 0; }
    void merge(const Statistics& other);
};

/// The least and greatest finite value of each channel; +inf and -inf where it has none.
struct ChannelRanges {
    std::vector<float> min, max;

    void merge(const ChannelRanges& other);  // of as many channels
};

namespace cpu {
Statistics summarize(const Tensor& x);
ChannelRanges channelRanges(const Tensor& x, size_t axis);
bool isAllFinite(const Tensor& x);                     // of float32
std::pair<float, float> finiteRange(const Tensor& x);  // as of one channel
}  // namespace cpu

namespace reference {
Statistics summarize(std::span<const double> values);
}  // namespace reference

}  // namespace ql
