// The CPU's side of kernels/gram.h and kernels/gptq.h.
#pragma once

#include "kernels/gptq.h"

namespace ql::cpu {

/// Adds XᵀX to `sums`, on and below its diagonal.
void addLowerGram(const Tensor& sums, const Tensor& x);
void addTransposedProduct(const Tensor& sums, const Tensor& a, const Tensor& b);

/// Returns a symmetric matrix with its rows and columns in this order. Only its lower half is read and written.
Tensor reorderedLower(const Tensor& matrix, const std::vector<int64_t>& order);

/// Gives a symmetric matrix this diagonal, and overwrites its lower half with its Cholesky factor. Returns false if it
/// is not positive definite.
bool factor(const Tensor& matrix, const Tensor& diagonal);
/// Overwrites b with the solution of L Lᵀ x = b.
void solve(const Tensor& factor, const Tensor& b);

/// A group without a factor is rounded to the nearest levels.
Tensor roundByGptq(std::span<const SortedFactor> groups, const Tensor& w, const Grid& grid);
Tensor roundBothWays(const SortedFactor& inputs, std::span<const SortedFactor> outputs, const Tensor& w,
                     const Grid& grid);

}  // namespace ql::cpu
