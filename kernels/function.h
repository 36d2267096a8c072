// This header includes nothing of the project, so that kernels which are compiled at run time can include it.
#pragma once

#include <cstdint>

namespace ql {

/// What one instruction of an element-wise program computes.
enum class Fn : uint8_t {
    Load,
    Constant,
    // f(a)
    Abs,
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atanh,
    BitNot,
    Ceil,
    Cos,
    Cosh,
    Erf,
    Exp,
    Expm1,
    Floor,
    IsNan,
    Log,
    Neg,
    Round,
    RoundToFloat16,
    RoundToBFloat16,
    Sigmoid,
    Sign,
    Sin,
    Sinh,
    Softplus,
    Sqrt,
    Tan,
    Tanh,
    // f(a, b). Comparisons give 0 or 1. Max and Min pass NaN on. Mod has b's sign, Fmod a's.
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Mod,
    Fmod,
    Max,
    Min,
    Equal,
    Less,
    LessEqual,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
    // f(a, b, c)
    Where,       // a != 0 ? b : c
    Clip,        // min(max(a, b), c), passing NaN on
    Quantize,    // round(a / b) + c, saturated to [low, high]; NaN gives low
    Dequantize,  // (a - c) * b
};

}  // namespace ql
