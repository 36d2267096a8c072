#pragma once

#include "core/quant/rounding/weight_format.h"

#include "core/engine/weight_store.h"
#include "core/quant/plan/plan.h"

namespace ql {

/// Reads a weight matrix a few columns at a time, so that a large one, such as a language model's output head, is never
/// copied whole. `columnsFirst` says that the weight's shape is [columns, depth].
class ColumnReader {
public:
    ColumnReader(const Weight& matrix, bool columnsFirst);

    int64_t depth() const { return stored_.dim(columnsFirst_ ? 1 : 0); }
    int64_t columns() const { return stored_.dim(columnsFirst_ ? 0 : 1); }
    /// Returns the given columns as a [depth, indices.size()] matrix.
    Tensor take(const std::vector<int64_t>& indices) const;
    /// Calls `use` for consecutive slices of columns, with the index of the first column and a [depth, count] matrix.
    /// Each index is a multiple of `multiple`.
    void forEachPart(const std::function<void(int64_t first, const Tensor& part)>& use, int64_t multiple = 1) const;

private:
    Tensor stored_;
    bool columnsFirst_;
};

/// Quantizes a matrix blockwise with round-to-nearest, and caches the result in `store`. Each block's scale covers its
/// full range, unless `searchesClipping` asks for the clipped range with the least squared error.
BlockWeights roundInBlocks(const Weight& matrix, bool columnsFirst, const WeightFormat& format, bool searchesClipping,
                           WeightStore& store);

}  // namespace ql
