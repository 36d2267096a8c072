#pragma once

#include "kernels/program.h"

namespace ql::cpu {

/// Runs the program in float32, a cache-sized block at a time. An integer result must already be whole and in range.
Tensor evaluate(const Program& program, DType type);

}  // namespace ql::cpu
