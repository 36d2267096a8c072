// Writes a Program as ordinary arithmetic: `x * clip(x / 6 + 0.5, 0, 1)`.
#pragma once

#include "kernels/program.h"

namespace ql {

/// An instruction of a program, or a number that joins the program of whatever it is combined with.
struct Expr {
    Expr(double value) : number(value) {}
    Expr(Program& owner, int instruction) : program(&owner), index(instruction) {}

    int in(Program& owner) const { return program != nullptr ? index : owner.constant(number); }

    Program* program = nullptr;
    int index = 0;
    double number = 0;
};

Expr load(Program& program, Tensor input);

/// At least one operand must belong to a program.
Expr compute(Fn fn, Expr a);
Expr compute(Fn fn, Expr a, Expr b);
Expr compute(Fn fn, Expr a, Expr b, Expr c);

inline Expr operator+(Expr a, Expr b) { return compute(Fn::Add, a, b); }
inline Expr operator-(Expr a, Expr b) { return compute(Fn::Sub, a, b); }
inline Expr operator*(Expr a, Expr b) { return compute(Fn::Mul, a, b); }
inline Expr operator/(Expr a, Expr b) { return compute(Fn::Div, a, b); }
inline Expr operator<(Expr a, Expr b) { return compute(Fn::Less, a, b); }
inline Expr where(Expr condition, Expr a, Expr b) { return compute(Fn::Where, condition, a, b); }
inline Expr clip(Expr x, Expr low, Expr high) { return compute(Fn::Clip, x, low, high); }

/// round(x / scale) + zero, saturated to the integer type.
Expr quantize(Expr x, Expr scale, Expr zero, DType type);

/// Runs the expression's program with the kernel that suits `arithmetic`: Highway for float32 and narrower floats.
Tensor evaluate(Expr expression, DType arithmetic, DType result);
inline Tensor evaluate(Expr expression, DType type) { return evaluate(expression, type, type); }

/// One function of tensors, in the type of the first.
Tensor compute(Fn fn, const Tensor& a);
Tensor compute(Fn fn, const Tensor& a, const Tensor& b);

}  // namespace ql
