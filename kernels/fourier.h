#pragma once

#include "kernels/tensor.h"

namespace ql {

/// The discrete Fourier transform of each row of a plain float64 tensor [..., length, 2]. The inverse divides by the
/// length.
Tensor fourierRows(const Tensor& x, bool inverse);

}  // namespace ql
