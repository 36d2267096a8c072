// A device's side of kernels/gram.h and kernels/gptq.h. The contracts are those of kernels/cpu/algebra.h.
#pragma once

#include "kernels/device/device.h"
#include "kernels/gptq.h"

namespace ql::device {

Tensor multiplyMatrices(const Tensor& a, const Tensor& b);
void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b);
bool factor(const Tensor& matrix, const Tensor& diagonal);
void solve(const Tensor& factor, const Tensor& b);
Tensor roundByGptq(const SortedFactor& inputs, const Tensor& w, const Grid& grid);

}  // namespace ql::device
