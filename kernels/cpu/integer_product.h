// 8-bit products that never saturate, on any CPU and with any zero points: both operands are centred and widened to
// 16 bits, and pairs of products are summed in 32.
#pragma once

#include "kernels/product.h"

namespace ql::cpu {

Product makeIntegerConvolution(const ConvShape& shape);
Product makeIntegerMatMul(const MatMulShape& shape);

}  // namespace ql::cpu
