// Dense float32 algebra on the CPU, for fitting quantized weights.
#pragma once

#include "kernels/tensor.h"

namespace ql::cpu {

/// x is [rows, groups × depth] and w is [depth, columns]. Each group of columns reads its own part of a row.
Tensor multiplyGroups(const Tensor& x, const Tensor& w, int64_t groups);

/// The mean of the rows of a matrix, as a matrix of one row.
Tensor meanRow(const Tensor& x);

/// The sums of squares of each row and of each column of a matrix.
struct Energies {
    std::vector<float> rows, columns;
};
/// `weights` may give each row a weight in the columns' sums.
Energies energiesOf(std::span<const float> matrix, int64_t columns, std::span<const float> weights = {});

}  // namespace ql::cpu
