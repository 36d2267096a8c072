#pragma once

#include "kernels/program.h"

namespace ql::reference {

/// One instruction on one element.
double compute(const Instruction& instruction, double a, double b, double c);

/// Runs the program in the wide type of `arithmetic` (double for every float), and converts the result.
Tensor evaluate(const Program& program, DType arithmetic, DType result);

}  // namespace ql::reference
