// Where a graph rounds a tensor to integers.
#pragma once

#include "core/model/topology.h"
#include "core/quant/statistics/ranges.h"

namespace ql {

struct Rounding {
    TensorId before, after;              // Q's input and DQ's result; invalid if the tensor is not rounded
    std::optional<Quantizer> quantizer;  // if it is fixed, and one for the whole tensor
};

/// Of a tensor that a DQ makes, or that a Q reads. For integers with no Q around them, only the quantizer.
Rounding roundingOf(const Model& model, const Uses& uses, TensorId id);

}  // namespace ql
