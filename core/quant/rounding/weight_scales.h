// Rounding weights to 8-bit integers.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Returns symmetric min-max scales: one for each index of `axis`, or a single one if `axis` is -1.
Tensor weightScales(const Tensor& weights, int64_t axis, int bits);

/// Returns the smallest scales at which no two weights that are adjacent in a dot product add up to more than 128 in
/// magnitude. Such a pair times uint8 inputs of up to 255 still fits in 16 bits, so kernels without VNNI cannot
/// saturate.
///
/// With `channelsFirst`, the output channels are on axis 0, as in a Conv, and the dot product runs in channels-last
/// order. Otherwise the output channels are the columns of a MatMul's weights.
Tensor unsaturatingScales(const Tensor& weights, bool channelsFirst, bool perChannel);

/// Returns `scales`, raised where needed so that the int32 bias, whose scale is `inputScale` × the weight scale, leaves
/// headroom in the accumulator.
Tensor scalesWithRoomFor(const Tensor& bias, float inputScale, const Tensor& scales);

/// Rounds to the nearest level of symmetric scales along `axis`. `type` is Int8, or Int32 for a bias.
Tensor quantizeWeights(const Tensor& weights, const Tensor& scales, int64_t axis, DType type);

}  // namespace ql
