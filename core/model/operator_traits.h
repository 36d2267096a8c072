// What the quantizer needs to know of an operator by its name alone.
#pragma once

#include "core/model/node.h"

namespace ql {

enum class OpTrait : uint8_t {
    Multiplies,      // has a sum of products, usually with weights
    Moves,           // each element of each output is one of the first input's
    IntegerKernel,   // runtimes compute it in integers between a DQ and a Q
    JoinsOperands,   // every float input is an operand, not only the first
    KeepsPeaks,      // the greatest values that go in make the greatest that come out
    PicksPeaks,      // reads only the greatest few values
    KeepsMasks,      // a huge value or an infinity passes through
    KeepsPositions,  // plain arithmetic, as on the way to an index or a coordinate
    ReadsPositions,  // its inputs after the first are coordinates
    Periodic,        // its input is an angle
    Singular,        // an input that rounds to zero makes the result or its slope infinite
    Recurrent,       // runs over time, with weights of its own
    Retypes,         // only changes the type
    Affine,          // with constant operands, it scales or shifts each channel
};

bool hasTrait(const Node& node, OpTrait trait);

}  // namespace ql
