#include <cmath>
#include <numbers>

#include "core/gradient/rules.h"
#include "core/model/operators.h"

namespace ql {
namespace {

Wire of(std::string op, const Wire& x) { return elementwise(std::move(op), {x}); }

/// Returns `inside` where `x` lies strictly between the bounds, and 0 elsewhere.
Wire between(const Wire& low, const Wire& x, const Wire& high, const Wire& inside) {
    return where(less(low, x), where(less(x, high), inside, 0), 0);
}

void passOn(Adjoint& a) {
    for (size_t i = 0; i < a.node().inputs.size(); ++i)
        if (a.wants(i)) a.give(i, a.g());
}

void subtract(Adjoint& a) {
    if (a.wants(0)) a.give(0, a.g());
    if (a.wants(1)) a.give(1, -a.g());
}

void multiply(Adjoint& a) {
    for (const size_t i : {0, 1})
        if (a.wants(i)) a.give(i, a.g() * a.x(1 - i));
}

void divide(Adjoint& a) {
    if (a.wants(0)) a.give(0, a.g() / a.x(1));
    if (a.wants(1)) a.give(1, -a.g() * a.x(0) / (a.x(1) * a.x(1)));
}

void power(Adjoint& a) {
    const Tensor exponent = a.wants(1) ? Tensor() : a.valueOf(1);
    if (exponent.size() != 1) unsupported("only a single exponent that needs no gradient has a rule");
    const auto n = exponent.item<double>();
    a.give(0, a.g() * n * (n == 2 ? a.x() : elementwise("Pow", {a.x(), n - 1})));
}

/// Max and Min. Where inputs are equal, the first takes the gradient.
void choose(Adjoint& a) {
    Wire left = a.g();
    for (size_t i = 0; i < a.node().inputs.size(); ++i) {
        const Wire isChosen = equal(a.x(i), a.y());
        if (a.wants(i)) a.give(i, where(isChosen, left, 0));
        left = where(isChosen, 0, left);
    }
}

void select(Adjoint& a) {
    if (a.wants(1)) a.give(1, where(a.x(0), a.g(), 0));
    if (a.wants(2)) a.give(2, where(a.x(0), 0, a.g()));
}

void clip(Adjoint& a) {
    const auto bound = [&](size_t input, std::string_view attribute, float otherwise) {
        return a.has(input) ? a.x(input) : Wire(a.node().real(attribute, otherwise));
    };
    a.give(0, between(bound(1, "min", -HUGE_VALF), a.y(), bound(2, "max", HUGE_VALF), a.g()));
}

void gelu(Adjoint& a) {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    const Wire x = a.x();
    if (a.node().word("approximate", "none") == "none")
        return a.give(0,
                      a.g() * (0.5 + 0.5 * of("Erf", x / sqrt2) + x * (inv_sqrtpi / sqrt2) * of("Exp", -0.5 * x * x)));
    constexpr double kCubic = 0.044715;
    constexpr double kSlope = sqrt2 * inv_sqrtpi;
    const Wire t = of("Tanh", kSlope * x * (1 + kCubic * x * x));
    a.give(0, a.g() * 0.5 * (1 + t + x * (1 - t * t) * kSlope * (1 + 3 * kCubic * x * x)));
}

void swish(Adjoint& a) {
    const Wire scaled = a.x() * a.node().real("alpha", 1);
    const Wire gate = of("Sigmoid", scaled);
    a.give(0, a.g() * gate * (1 + scaled * (1 - gate)));
}

void mish(Adjoint& a) {
    const Wire gate = of("Tanh", of("Softplus", a.x()));
    a.give(0, a.g() * (gate + a.x() * (1 - gate * gate) * of("Sigmoid", a.x())));
}

void batchNorm(Adjoint& a) {
    if (!isInference(a.node())) unsupported("a BatchNormalization that is training has no rule");
    const Tensor factor = batchNormFactor(a.node(), a.valueOf(1), a.valueOf(4), DType::Float32);
    a.give(0, a.g() * a.graph().constant(factor.reshaped(alongAxis(factor.size(), 1, a.shapeOfX().size()))));
}

void dropout(Adjoint& a) {
    if (a.has(2) && a.valueOf(2).item<int64_t>() != 0) unsupported("a Dropout that is training has no rule");
    a.give(0, a.g());
}

}  // namespace

GradientRules elementwiseRules() {
    using enum Reads;
    return {
        {"Abs", Inputs, [](Adjoint& a) { a.give(0, a.g() * of("Sign", a.x())); }},
        {"Add", Nothing, passOn},
        {"BatchNormalization", Nothing, batchNorm},
        {"Cast", Nothing, passOn},
        {"Clip", Outputs, clip},
        {"Cos", Inputs, [](Adjoint& a) { a.give(0, -a.g() * of("Sin", a.x())); }},
        {"Div", OtherInputs, divide},
        {"Dropout", Nothing, dropout},
        {"Elu", Outputs,
         [](Adjoint& a) { a.give(0, a.g() * where(less(0, a.y()), 1, a.y() + a.node().real("alpha", 1))); }},
        {"Erf", Inputs,
         [](Adjoint& a) { a.give(0, a.g() * (2 * std::numbers::inv_sqrtpi) * of("Exp", -a.x() * a.x())); }},
        {"Exp", Outputs, [](Adjoint& a) { a.give(0, a.g() * a.y()); }},
        {"Gelu", Inputs, gelu},
        {"HardSigmoid", Outputs,
         [](Adjoint& a) { a.give(0, between(0, a.y(), 1, a.g() * a.node().real("alpha", 0.2F))); }},
        {"HardSwish", Inputs,
         [](Adjoint& a) { a.give(0, a.g() * where(less(a.x(), 3), where(less(-3, a.x()), a.x() / 3 + 0.5, 0), 1)); }},
        {"Identity", Nothing, passOn},
        {"LeakyRelu", Inputs,
         [](Adjoint& a) { a.give(0, a.g() * where(less(a.x(), 0), a.node().real("alpha", 0.01F), 1)); }},
        {"Log", Inputs, [](Adjoint& a) { a.give(0, a.g() / a.x()); }},
        {"Max", Everything, choose},
        {"Min", Everything, choose},
        {"Mish", Inputs, mish},
        {"Mul", OtherInputs, multiply},
        {"Neg", Nothing, [](Adjoint& a) { a.give(0, -a.g()); }},
        {"PRelu", Inputs, [](Adjoint& a) { a.give(0, a.g() * where(less(a.x(), 0), a.x(1), 1)); }},
        {"Pow", Inputs, power},
        {"Reciprocal", Outputs, [](Adjoint& a) { a.give(0, -a.g() * a.y() * a.y()); }},
        {"Relu", Outputs, [](Adjoint& a) { a.give(0, where(less(0, a.y()), a.g(), 0)); }},
        {"Sigmoid", Outputs, [](Adjoint& a) { a.give(0, a.g() * a.y() * (1 - a.y())); }},
        {"Sin", Inputs, [](Adjoint& a) { a.give(0, a.g() * of("Cos", a.x())); }},
        {"Softplus", Inputs, [](Adjoint& a) { a.give(0, a.g() * of("Sigmoid", a.x())); }},
        {"Sqrt", Outputs, [](Adjoint& a) { a.give(0, where(less(0, a.y()), a.g() * 0.5 / a.y(), 0)); }},
        {"Sub", Nothing, subtract},
        {"Sum", Nothing, passOn},
        {"Swish", Inputs, swish},
        {"Tanh", Outputs, [](Adjoint& a) { a.give(0, a.g() * (1 - a.y() * a.y())); }},
        {"Where", Nothing, select},
    };
}

}  // namespace ql
