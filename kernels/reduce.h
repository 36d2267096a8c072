#pragma once

#include "kernels/tensor.h"

namespace ql {

enum class Reduction : uint8_t { Sum, Mean, Prod, Max, Min };

/// Reduces the marked axes to size 1. Long sums accumulate in double; Max and Min pass NaN on.
Tensor reduce(const Tensor& x, const std::vector<bool>& axes, Reduction reduction);

/// The indices, along `axis`, of the `count` largest or smallest values, best first. NaN counts as largest.
/// Of equal values the earlier comes first, or with `lastOfEqual` the later.
Tensor rankAlong(const Tensor& x, size_t axis, int64_t count, bool largest, bool lastOfEqual = false);

/// Running sums or products along `axis`.
Tensor accumulate(const Tensor& x, size_t axis, Reduction reduction, bool exclusive, bool reverse);

}  // namespace ql
