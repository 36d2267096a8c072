// Kernels that move elements without looking at them, for every element type.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Offsets and count are in elements of memory. The caller checks the bounds.
void copyElements(const Tensor& from, int64_t fromOffset, const Tensor& to, int64_t toOffset, int64_t count);

/// A plain tensor of `shape` that reads x's memory from `offset` with `strides`. The caller checks the bounds.
Tensor gatherStrided(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset = 0);

Tensor transpose(const Tensor& x, const Shape& permutation);
Tensor broadcastTo(const Tensor& x, const Shape& shape);

/// Indices [first, first + count) of one axis.
Tensor narrow(const Tensor& x, size_t axis, int64_t first, int64_t count);

/// Index `index` of one axis, without that axis.
Tensor select(const Tensor& x, size_t axis, int64_t index);

Tensor concat(const std::vector<Tensor>& parts, int64_t axis);

/// Joins tensors of one shape along a new axis.
Tensor stack(std::vector<Tensor> parts, int64_t axis);

/// Appends zeros to one axis, until its length is a multiple of `multiple`.
Tensor padToMultiple(const Tensor& x, size_t axis, int64_t multiple);

/// Replaces one axis by the given indices of it. Index -1 stands for `filler`; others must be in range.
Tensor take(const Tensor& x, size_t axis, const std::vector<int64_t>& indices, const Tensor& filler = {});

}  // namespace ql
