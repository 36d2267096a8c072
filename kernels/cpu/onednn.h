// oneDNN's primitives. Each function returns an empty result where oneDNN has no optimised code for the case.
#pragma once

#include "kernels/cpu/product.h"
#include "kernels/pooling.h"

namespace ql::cpu::onednn {

bool hasOnlyAvx2();
bool hasVnni();
/// Whether makeMatMul() may get int8 weights with a single wZero. It holds for the kernels that this was tested on.
bool takesWeightZeroPoint();

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands);
NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands);
Tensor pool(const Pooling& pooling, const Tensor& x);

}  // namespace ql::cpu::onednn
