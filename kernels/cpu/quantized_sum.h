#pragma once

#include "kernels/program.h"

namespace ql::cpu {

/// Q([Relu](DQ(a) + DQ(b))) on bytes: a residual connection in INT8.
struct QuantizedSum {
    struct Term {
        char* bytes;
        float scale, zero;
    };

    Term a, b, result;
    float low, high;  // in steps from the result's zero point
};

/// If the program is a QuantizedSum, computes it in registers. Results are bit-identical to those of its instructions.
bool computeQuantizedSum(const Program& program, const Tensor& result);

}  // namespace ql::cpu
