// oneDNN's primitives. Each function returns an empty result where oneDNN has no optimised code for the case.
#pragma once

#include "kernels/cpu/product.h"
#include "kernels/pooling.h"

namespace ql::cpu::onednn {

bool hasAvx2();
bool hasOnlyAvx2();
bool hasVnni();
/// AVX-512's VNNI. Only then may makeMatMul() get int8 weights with a single wZero: no other kernels were tested so.
bool hasVnniWithoutAmx();

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands);
NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands);
Tensor pool(const Pooling& pooling, const Tensor& x);

}  // namespace ql::cpu::onednn
