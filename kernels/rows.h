// Kernels over the rows of a plain float tensor: its last `length` elements, again and again.
#pragma once

#include "kernels/tensor.h"

namespace ql {

struct RowNorm {
    int64_t length;
    double epsilon;
    Tensor scale;  // optional, `length` values of x's type
    Tensor bias;   // optional, like the scale
};

/// With the kernel that suits the tensor's type and place.
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);

namespace cpu {  // float32
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
Tensor softmaxRowsInPlace(const Tensor& x, int64_t length);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);
}  // namespace cpu

namespace reference {
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);
}  // namespace reference

}  // namespace ql
