// Quantlens's own products, for any CPU. Those of 8-bit operands take any zero points, and never saturate. The others
// take float32.
#pragma once

#include "kernels/product.h"

namespace ql::cpu {

/// Not for a transposed convolution.
NamedProduct makePanelConvolution(const ConvShape& shape, DType type);
NamedProduct makePanelMatMul(const MatMulShape& shape, DType type);

}  // namespace ql::cpu
