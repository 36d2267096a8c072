#pragma once

#include "core/quant/rounding/weight_format.h"

#include "core/engine/weight_store.h"
#include "core/quant/plan/plan.h"

namespace ql {

/// A matrix of weights, read a few columns at a time, so that an output head is never copied whole.
class ColumnReader {
public:
    ColumnReader(const Weight& matrix, bool columnsFirst);

    int64_t depth() const { return stored_.dim(columnsFirst_ ? 1 : 0); }
    int64_t columns() const { return stored_.dim(columnsFirst_ ? 0 : 1); }
    /// As [depth, indices].
    Tensor take(const std::vector<int64_t>& indices) const;
    void forEachPart(const std::function<void(int64_t first, const Tensor& part)>& use) const;

private:
    Tensor stored_;
    bool columnsFirst_;
};

/// Each block's whole range, and the nearest levels. With `narrows`, the ranges of least squared error.
BlockWeights roundInBlocks(const Weight& matrix, bool columnsFirst, const WeightFormat& format, bool narrows,
                           WeightStore& store);

}  // namespace ql
