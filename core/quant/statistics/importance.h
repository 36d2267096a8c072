// The weights that rows and columns get when a layer's error is estimated.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Returns a factor for each row, as [rows, 1], that scales a row with more than the median energy down to the median.
/// Other rows get 1. A few tokens often have values hundreds of times larger than the rest. The next norm scales them
/// back, so they must not dominate the error.
Tensor tokenEmphasis(const Tensor& rows);

/// Returns the mean of the rows, each weighted by the square of its factor in `emphasis`. If `emphasis` is invalid, all
/// rows count equally.
Tensor weightedMean(const Tensor& rows, const Tensor& emphasis);

/// A weighted sample of a matrix's columns, from which the error of all columns is estimated.
struct ColumnSample {
    /// Chooses at most `most` columns, given the magnitude of each. A few columns may have most of the error, so a
    /// quarter of the sample is the largest columns. The rest is spread evenly over the others in order of size.
    static ColumnSample of(const std::vector<float>& sizes, int64_t most);

    /// Gathers the sampled columns from the last axis of `x`.
    Tensor takeFrom(const Tensor& x) const;

    std::vector<int64_t> indices;  // empty if every column is used
    /// A factor for each sampled column, whose square is the number of columns that it represents. Invalid if all are
    /// 1.
    Tensor emphasis;
};

}  // namespace ql
