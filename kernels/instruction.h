#pragma once

#include <array>

#include "kernels/function.h"

namespace ql {

struct Instruction {
    Fn fn;
    std::array<int, 3> operands{};  // earlier instructions; for Load, operands[0] is the input
    double low = 0;                 // for Constant, the value
    double high = 0;
};

}  // namespace ql
