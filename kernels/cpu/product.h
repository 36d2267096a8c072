#pragma once

#include "kernels/product.h"

namespace ql::cpu {

/// The fastest kernel that is right for these operands on this CPU.
NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands);
NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands);

}  // namespace ql::cpu
