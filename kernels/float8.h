// The 8-bit float E4M3, without infinities.
#pragma once

#include "kernels/tensor.h"

namespace ql {

constexpr float kFloat8Max = 448;

/// From float32, to the nearest value, and of two the even one. What is too large becomes the largest, or else NaN.
Tensor toFloat8(const Tensor& x, bool saturates = true);
Tensor fromFloat8(const Tensor& x);

}  // namespace ql
