#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Quantizes a Conv's weights to int8 so that the rounding errors cancel within each kernel, and then within each
/// output channel. Neighbouring pixels are similar and most activations are positive, so the sums of the errors are
/// what reaches the output. No weight moves by a whole step, and the guarantee of unsaturatingScales() is preserved.
///
/// `scales` has one value, or one for each index of axis 0. No level exceeds `limit` in magnitude.
Tensor roundBalanced(const Tensor& weights, const Tensor& scales, int limit);

}  // namespace ql
