#include <numbers>

#include "core/engine/formula.h"

namespace ql {
namespace {

template <Fn Function>
Expr unary(Formula& f) {
    return compute(Function, f[0]);
}

/// Applies a binary function to the inputs from left to right, so it also serves variadic operators such as Sum.
template <Fn Function>
Expr folded(Formula& f) {
    Expr value = f[0];
    for (size_t i = 1; i < f.count(); ++i) {
        require(f.term(i).type == f.term(0).type, "its inputs are {} and {}", f.term(0).type, f.term(i).type);
        value = compute(Function, value, f[i]);
    }
    return value;
}

Expr asBool(Formula& f, Expr value) {
    f.result = DType::Bool;
    return value;
}

template <Fn Function, size_t First = 0>
Expr compared(Formula& f) {
    return asBool(f, compute(Function, f[First], f[1 - First]));
}

Expr negation(Expr x) { return compute(Fn::Equal, x, 0); }
Expr hardSigmoid(Expr x, double alpha, double beta) { return clip(x * alpha + beta, 0, 1); }
Expr exponentialUnit(Expr x, Expr negative) { return where(x < 0, negative, x); }

Expr gelu(Formula& f) {
    const Expr x = f[0];
    if (f.node.word("approximate", "none") != "tanh") return x * 0.5 * (compute(Fn::Erf, x / std::numbers::sqrt2) + 1);
    return x * 0.5 * (compute(Fn::Tanh, (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1);
}

Expr swish(Formula& f) { return f[0] * compute(Fn::Sigmoid, f[0] * f.node.real("alpha", 1)); }

Expr clipped(Formula& f) {
    Expr value = f[0];
    const auto limit = [&](Fn fn, size_t input, const char* attribute) {
        if (f.has(input)) value = compute(fn, value, f[input]);
        if (const auto* given = f.node.get<float>(attribute)) value = compute(fn, value, *given);
    };
    limit(Fn::Max, 1, "min");
    limit(Fn::Min, 2, "max");
    return value;
}

Expr power(Formula& f) {
    const Tensor& exponent = f.term(1).tensor;
    const double given =
        exponent.valid() && exponent.size() == 1 && exponent.rank() <= f.term(0).rank ? exponent.item<double>() : 0;
    if (given == 2) return f[0] * f[0];
    if (given == 3) return f[0] * f[0] * f[0];
    if (!isFloat(f.arithmetic)) f.arithmetic = DType::Float64;
    return compute(Fn::Pow, f[0], f[1]);
}

Expr isInfinite(Formula& f) {
    const auto equals = [&](const char* attribute, double infinity) {
        return f.node.flag(attribute, true) ? compute(Fn::Equal, f[0], infinity) : f[0] < -HUGE_VAL;
    };
    return asBool(f, equals("detect_positive", HUGE_VAL) + equals("detect_negative", -HUGE_VAL));
}

Expr shrink(Formula& f) {
    if (!isFloat(f.arithmetic)) f.arithmetic = DType::Float64;
    const double bias = f.node.real("bias", 0);
    const double limit = f.node.real("lambd", 0.5F);
    return where(f[0] < -limit, f[0] + bias, where(limit < f[0], f[0] - bias, 0));
}

Expr selection(Formula& f) {
    f.arithmetic = f.result = f.term(1).type;
    return where(f[0], f[1], f[2]);
}

/// The formula of Cast. Only fused programs use it, and only between types whose values float32 holds exactly.
Expr converted(Formula& f) {
    f.result = dtypeFromCode(f.node.need<int64_t>("to"));
    return f.result == DType::Bool ? negation(negation(f[0])) : f[0];
}

Tensor cast(const Tensor& x, DType type) {
    if (!isNumeric(type)) unsupported("there is no native conversion to {}", type);
    return x.to(type);
}

void dropout(Call& call) {
    if (call.has(2) && call[2].item<int64_t>() != 0 && (!call.has(1) || call[1].item<double>() != 0))
        unsupported("there is no native kernel for training");
    call.give(call[0]);
    if (!call.wants(1)) return;
    const Tensor zeros = Tensor::zeros(DType::Bool, call[0].shape());
    call.give(compute(Fn::Equal, zeros, zeros).to(call.node.opset < 10 ? call[0].type() : DType::Bool), 1);
}

Operator row(std::string_view name, Expr (*formula)(Formula&)) { return {.name = name, .formula = formula}; }

}  // namespace

Operators elementwiseOperators() {  // NOLINT(readability-function-size): a table
    return {
        row("Abs", unary<Fn::Abs>),
        row("Acos", unary<Fn::Acos>),
        row("Acosh", unary<Fn::Acosh>),
        row("Add", folded<Fn::Add>),
        row("And", folded<Fn::Min>),
        row("Asin", unary<Fn::Asin>),
        row("Asinh", unary<Fn::Asinh>),
        row("Atan", unary<Fn::Atan>),
        row("Atanh", unary<Fn::Atanh>),
        row("BitShift",
            [](Formula& f) {
                return compute(f.node.word("direction", "") == "LEFT" ? Fn::ShiftLeft : Fn::ShiftRight, f[0], f[1]);
            }),
        row("BitwiseAnd", folded<Fn::BitAnd>),
        row("BitwiseNot", unary<Fn::BitNot>),
        row("BitwiseOr", folded<Fn::BitOr>),
        row("BitwiseXor", folded<Fn::BitXor>),
        row("Ceil", unary<Fn::Ceil>),
        row("Celu",
            [](Formula& f) {
                const double alpha = f.node.real("alpha", 1);
                return exponentialUnit(f[0], compute(Fn::Expm1, f[0] / alpha) * alpha);
            }),
        row("Clip", clipped),
        row("Cos", unary<Fn::Cos>),
        row("Cosh", unary<Fn::Cosh>),
        row("Div", folded<Fn::Div>),
        row("Elu",
            [](Formula& f) { return exponentialUnit(f[0], compute(Fn::Expm1, f[0]) * f.node.real("alpha", 1)); }),
        row("Equal", compared<Fn::Equal>),
        row("Erf", unary<Fn::Erf>),
        row("Exp", unary<Fn::Exp>),
        row("Expm1", unary<Fn::Expm1>),
        row("Floor", unary<Fn::Floor>),
        row("GeGLU", [](Formula& f) { return gelu(f) * f[1]; }),
        row("Gelu", gelu),
        row("Greater", compared<Fn::Less, 1>),
        row("GreaterOrEqual", compared<Fn::LessEqual, 1>),
        row("HardSigmoid",
            [](Formula& f) { return hardSigmoid(f[0], f.node.real("alpha", 0.2F), f.node.real("beta", 0.5F)); }),
        row("HardSwish", [](Formula& f) { return f[0] * hardSigmoid(f[0], 1.0 / 6, 0.5); }),
        row("IsInf", isInfinite),
        row("IsNaN", [](Formula& f) { return asBool(f, compute(Fn::IsNan, f[0])); }),
        row("LeakyRelu", [](Formula& f) { return where(f[0] < 0, f[0] * f.node.real("alpha", 0.01F), f[0]); }),
        row("Less", compared<Fn::Less>),
        row("LessOrEqual", compared<Fn::LessEqual>),
        row("Log", unary<Fn::Log>),
        row("Max", folded<Fn::Max>),
        row("Mean", [](Formula& f) { return folded<Fn::Add>(f) / static_cast<double>(f.count()); }),
        row("Min", folded<Fn::Min>),
        row("Mish", [](Formula& f) { return f[0] * compute(Fn::Tanh, compute(Fn::Softplus, f[0])); }),
        row("Mod", [](Formula& f) { return compute(f.node.flag("fmod") ? Fn::Fmod : Fn::Mod, f[0], f[1]); }),
        row("Mul", folded<Fn::Mul>),
        row("Neg", unary<Fn::Neg>),
        row("Not", [](Formula& f) { return negation(f[0]); }),
        row("Or", folded<Fn::Max>),
        row("PRelu", [](Formula& f) { return where(f[0] < 0, f[0] * f[1], f[0]); }),
        row("Pow", power),
        row("Reciprocal", [](Formula& f) { return 1 / f[0]; }),
        row("Relu", [](Formula& f) { return compute(Fn::Max, f[0], 0); }),
        row("Round", unary<Fn::Round>),
        row("Selu",
            [](Formula& f) {
                return exponentialUnit(f[0], compute(Fn::Expm1, f[0]) * f.node.real("alpha", 1.67326319F)) *
                       f.node.real("gamma", 1.05070102F);
            }),
        row("Shrink", shrink),
        row("Sigmoid", unary<Fn::Sigmoid>),
        row("Sign", unary<Fn::Sign>),
        row("Sin", unary<Fn::Sin>),
        row("Sinh", unary<Fn::Sinh>),
        row("Softplus", unary<Fn::Softplus>),
        row("Softsign", [](Formula& f) { return f[0] / (compute(Fn::Abs, f[0]) + 1); }),
        row("Sqrt", unary<Fn::Sqrt>),
        row("Sub", folded<Fn::Sub>),
        row("Sum", folded<Fn::Add>),
        row("SwiGLU", [](Formula& f) { return swish(f) * f[1]; }),
        row("Swish", swish),
        row("Tan", unary<Fn::Tan>),
        row("Tanh", unary<Fn::Tanh>),
        row("ThresholdedRelu", [](Formula& f) { return where(f.node.real("alpha", 1) < f[0], f[0], 0); }),
        row("Where", selection),
        row("Xor", [](Formula& f) { return negation(compute(Fn::Equal, f[0], f[1])); }),
        {"Cast", [](Call& call) { call.give(cast(call[0], dtypeFromCode(call.node.need<int64_t>("to")))); }, kAnyLayout,
         converted},
        {"BitCast", [](Call& call) { call.give(call[0].reinterpreted(dtypeFromCode(call.node.need<int64_t>("to")))); },
         kAnyLayout},
        {"CastLike", [](Call& call) { call.give(cast(call[0], call[1].type())); }, kAnyLayout},
        {"Dropout", dropout, kAnyLayout},
        {"Identity", [](Call& call) { call.give(call[0]); }, kAnyLayout | kAnyType | kPassesOpaque},
    };
}

}  // namespace ql
