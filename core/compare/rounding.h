// Finds the QuantizeLinear and DequantizeLinear pair that rounds a tensor in a graph.
#pragma once

#include "core/model/topology.h"
#include "core/quant/statistics/ranges.h"

namespace ql {

struct Rounding {
    TensorId before, after;              // Q's input and DQ's result; invalid if the tensor is not rounded
    std::optional<Quantizer> quantizer;  // set only if scale and zero point are constant and per-tensor
};

/// Returns the Q and DQ pair of a tensor that a DQ produces, or that a Q reads. For an integer tensor outside such a
/// pair, only `quantizer` can be set, from a node that reads the integers.
Rounding roundingOf(const Model& model, const Uses& uses, TensorId id);

}  // namespace ql
