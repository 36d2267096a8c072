// Products in double precision: the judge of the tuned kernels, and the path for rare types and shapes.
#pragma once

#include "kernels/product.h"

namespace ql::reference {

Tensor convolve(const ConvShape& shape, const Operands& operands);
Tensor multiply(const MatMulShape& shape, const Operands& operands);

}  // namespace ql::reference
