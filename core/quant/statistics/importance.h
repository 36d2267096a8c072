// How much each row and each column counts when a layer's error is estimated.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// A few tokens often have values hundreds of times as large as the others', which the next norm takes back. So a row
/// that is larger than the usual one counts only as much as that. Returns each row's factor, as [rows, 1].
Tensor tokenEmphasis(const Tensor& rows);

/// The mean of the rows, each weighed by the square of its factor; alike if there are no factors.
Tensor weightedMean(const Tensor& rows, const Tensor& emphasis);

/// Some of a matrix's columns, which stand for all.
struct ColumnSample {
    /// A few columns may have most of the error, so the largest are always among them.
    static ColumnSample of(const std::vector<float>& sizes, int64_t most);

    /// From a tensor whose last axis has all columns.
    Tensor takeFrom(const Tensor& x) const;

    std::vector<int64_t> indices;  // empty for all
    Tensor emphasis;               // the square of each one's factor is how many it stands for; invalid for 1
};

}  // namespace ql
