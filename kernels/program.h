// Element-wise arithmetic as a short straight-line program. One operator is a program; so is a fused chain of them,
// which therefore gives the same bits as its operators one by one.
#pragma once

#include <array>

#include "kernels/strided.h"
#include "kernels/tensor.h"

namespace ql {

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

struct Instruction {
    Fn fn;
    std::array<int, 3> operands{};  // earlier instructions; for Load, operands[0] is the input
    double low = 0;                 // for Constant, the value
    double high = 0;
};

/// Each call adds an instruction and returns its index. The last instruction is the result; inputs broadcast.
class Program {
public:
    int load(Tensor input);
    int constant(double value) { return add({Fn::Constant, {}, value}); }
    int apply(Fn fn, int a, int b = 0, int c = 0) { return add({fn, {a, b, c}}); }
    int add(const Instruction& instruction);

    /// `value` as `type` holds it, where that is a 16-bit float.
    int rounded(int value, DType type);

    /// Makes `value` the result.
    void finish(int value);

    const std::vector<Instruction>& code() const { return code_; }
    const std::vector<Tensor>& inputs() const { return inputs_; }
    const Shape& shape() const { return shape_; }

    /// An uninitialised result, in the layout of the inputs.
    Tensor allocateResult(DType type) const;

private:
    std::vector<Instruction> code_;
    std::vector<Tensor> inputs_;
    Shape shape_;
};

/// Reads `input`, broadcast, in the order of `result`'s memory.
StridedWalk walkAlong(const Tensor& input, const Tensor& result);

}  // namespace ql
