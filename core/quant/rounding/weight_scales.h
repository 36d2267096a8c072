// Rounding weights to 8-bit integers.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Symmetric scales: one for each index of `axis`, or for axis -1, a single one.
Tensor weightScales(const Tensor& weights, int64_t axis, int bits);

/// The least scales at which no two neighbours in a sum pass 128 together: 255 times that still fits in 16 bits. With
/// `channelsFirst` the output channels are on axis 0, as a Conv's are, and sums run channels-last; else they are the
/// columns of a matrix product.
Tensor unsaturatingScales(const Tensor& weights, bool channelsFirst, bool perChannel);

/// Raises the scales at which a bias, in units of `inputScale` times the scale, would not leave room in int32 for the
/// sums that are added to it.
Tensor scalesWithRoomFor(const Tensor& bias, float inputScale, const Tensor& scales);

/// To int8, or int32 for a bias.
Tensor quantizeWeights(const Tensor& weights, const Tensor& scales, int64_t axis, DType type);

}  // namespace ql
