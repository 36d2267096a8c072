// The properties that the quantizer needs to know about an operator, looked up by the operator's name alone.
#pragma once

#include "core/model/node.h"

namespace ql {

enum class OpTrait : uint8_t {
    Multiplies,      // Conv, ConvTranspose, MatMul or Gemm: a sum of products, usually with weights
    Moves,           // data movement: every output element is a copy of an element of the first input
    IntegerKernel,   // runtimes compute it in integers when it lies between a DQ and a Q
    JoinsOperands,   // every float input is an operand, not only the first
    KeepsPeaks,      // the largest input values produce the largest output values
    PicksPeaks,      // the result depends only on the largest few input values, as in TopK
    KeepsMasks,      // a mask's huge or infinite values pass through to the output
    KeepsPositions,  // plain arithmetic, of the kind that computes an index or a coordinate
    ReadsPositions,  // the inputs after the first are coordinates
    Periodic,        // the input is an angle
    Singular,        // an input that rounds to zero makes the result or its slope infinite
    Recurrent,       // a recurrent layer with its own weights: RNN, GRU or LSTM
    Retypes,         // only converts the element type, as Cast, Q and DQ do
    Affine,          // with constant operands, it scales or shifts each channel
};

bool hasTrait(const Node& node, OpTrait trait);

}  // namespace ql
