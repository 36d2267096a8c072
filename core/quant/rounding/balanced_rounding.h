#pragma once

#include "kernels/tensor.h"

namespace ql {

/// A Conv's weights as int8, rounded so that the errors cancel within each kernel, and then within each output channel.
/// Neighbouring pixels are alike, and most activations are positive, so it is those sums that reach the result. No
/// weight moves by a whole step, and no pair that could not saturate can afterwards.
///
/// `scales` has one value, or one for each index of axis 0. No weight passes `limit` steps.
Tensor roundBalanced(const Tensor& weights, const Tensor& scales, int limit);

}  // namespace ql
