// Batched products of a few rows in float32, as in the attention of a decoder that adds one token to its cache.
#pragma once

#include "kernels/product.h"

namespace ql::cpu {

/// Multiplies each matrix of `x` by the matching one of `w`, without packing either. Both have the batch of `shape`.
/// It needs no preparation, which matters because the cache is longer in every step.
Tensor multiplyFewRows(const MatMulShape& shape, const Tensor& x, const Tensor& w);

}  // namespace ql::cpu
