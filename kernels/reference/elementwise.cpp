#include "kernels/reference/elementwise.h"

#include <cmath>

#include "kernels/parallel.h"
#include "kernels/reference/cast.h"

namespace ql::reference {
namespace {

double roundTo(DType type, double value) {
    uint16_t bits = 0;
    cast(&value, DType::Float64, &bits, type, 1);
    cast(&bits, type, &value, DType::Float64, 1);
    return value;
}

/// What floats and integers compute alike.
template <class T>
T computeOrdering(Fn fn, T a, T b, T c) {
    switch (fn) {
        case Fn::Max: return a < b ? b : a;
        case Fn::Min: return b < a ? b : a;
        case Fn::Equal: return a == b;
        case Fn::Less: return a < b;
        case Fn::LessEqual: return a <= b;
        case Fn::Where: return a != 0 ? b : c;
        case Fn::Clip: return std::min(std::max(a, b), c);
        default:
            unsupported("this operator has no native kernel for {}", std::is_integral_v<T> ? "integers" : "floats");
    }
}

template <class T>
T divide(Fn fn, T a, T b) {
    require(b != 0, "an integer is divided by zero");
    if (std::cmp_equal(b, -1)) return fn == Fn::Div ? static_cast<T>(0 - static_cast<uint64_t>(a)) : 0;
    if (fn == Fn::Div) return a / b;
    const T rest = a % b;
    return fn == Fn::Mod && rest != 0 && std::cmp_less(rest, 0) != std::cmp_less(b, 0) ? rest + b : rest;
}

/// The remainder that has the divisor's sign, even where it is zero.
double flooredRemainder(double a, double b) {
    const double rest = std::fmod(a, b);
    return std::copysign(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
}

template <std::integral T>
T computeIn(const Instruction& instruction, T a, T b, T c) {
    const auto x = static_cast<uint64_t>(a);  // unsigned arithmetic wraps where signed is undefined
    const auto y = static_cast<uint64_t>(b);
    switch (instruction.fn) {
        case Fn::Abs: return std::cmp_less(a, 0) ? 0 - x : x;
        case Fn::Neg: return 0 - x;
        case Fn::Sign: return std::cmp_less(a, 0) ? -1 : std::min<T>(a, 1);
        case Fn::Add: return x + y;
        case Fn::Sub: return x - y;
        case Fn::Mul: return x * y;
        case Fn::Div:
        case Fn::Mod:
        case Fn::Fmod: return divide(instruction.fn, a, b);
        case Fn::BitNot: return ~x;
        case Fn::BitAnd: return x & y;
        case Fn::BitOr: return x | y;
        case Fn::BitXor: return x ^ y;
        case Fn::ShiftLeft: return y < 64 ? x << y : 0;
        case Fn::ShiftRight:
            return std::cmp_less(a, 0) ? ~(y < 64 ? ~x >> y : 0) : y < 64 ? x >> y : 0;  // keeps the sign
        default: return computeOrdering(instruction.fn, a, b, c);
    }
}

double computeIn(const Instruction& instruction, double a, double b, double c) { return compute(instruction, a, b, c); }

template <class T>
Tensor evaluateIn(const Program& program) {
    const Tensor result = program.allocateResult(kDTypeOf<T>);
    std::vector<Tensor> inputs;
    std::vector<StridedWalk> walks;
    for (const Tensor& input : program.inputs()) {
        inputs.push_back(input.to(kDTypeOf<T>));
        walks.push_back(walkAlong(input, result));
    }
    const int64_t block = std::min<int64_t>(256, result.size());
    parallelFor(result.size(), grainFor(4), [&](int64_t first, int64_t last) {
        std::vector<T> registers(program.code().size() * block);
        for (; first < last; first += block) {
            const int64_t count = std::min(block, last - first);
            T* out = registers.data();
            for (const Instruction& step : program.code()) {
                const auto [a, b, c] = step.operands;
                if (step.fn == Fn::Load) {
                    walks[a].gather(inputs[a].data<T>(), first, count, out);
                } else if (step.fn == Fn::Constant) {
                    const double constant = step.low;
                    cast(&constant, DType::Float64, out, kDTypeOf<T>, 1);
                    std::fill_n(out, count, T{*out});
                } else {
                    const T* r = registers.data();
                    for (int64_t i = 0; i < count; ++i)
                        out[i] = computeIn(step, r[a * block + i], r[b * block + i], r[c * block + i]);
                }
                out += block;
            }
            std::copy_n(out - block, count, result.data<T>() + first);
        }
    });
    return result;
}

}  // namespace

double compute(const Instruction& instruction, double a, double b, double c) {
    switch (instruction.fn) {
        case Fn::Abs: return std::abs(a);
        case Fn::Acos: return std::acos(a);
        case Fn::Acosh: return std::acosh(a);
        case Fn::Asin: return std::asin(a);
        case Fn::Asinh: return std::asinh(a);
        case Fn::Atan: return std::atan(a);
        case Fn::Atanh: return std::atanh(a);
        case Fn::Ceil: return std::ceil(a);
        case Fn::Cos: return std::cos(a);
        case Fn::Cosh: return std::cosh(a);
        case Fn::Erf: return std::erf(a);
        case Fn::Exp: return std::exp(a);
        case Fn::Expm1: return std::expm1(a);
        case Fn::Floor: return std::floor(a);
        case Fn::IsNan: return std::isnan(a) ? 1 : 0;
        case Fn::Log: return std::log(a);
        case Fn::Neg: return -a;
        case Fn::Round: return std::nearbyint(a);
        case Fn::RoundToFloat16: return roundTo(DType::Float16, a);
        case Fn::RoundToBFloat16: return roundTo(DType::BFloat16, a);
        case Fn::Sigmoid: return 1 / (1 + std::exp(-a));
        case Fn::Sign: return a == 0 || std::isnan(a) ? a : std::copysign(1.0, a);
        case Fn::Sin: return std::sin(a);
        case Fn::Sinh: return std::sinh(a);
        case Fn::Softplus: return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
        case Fn::Sqrt: return std::sqrt(a);
        case Fn::Tan: return std::tan(a);
        case Fn::Tanh: return std::tanh(a);
        case Fn::Add: return a + b;
        case Fn::Sub: return a - b;
        case Fn::Mul: return a * b;
        case Fn::Div: return a / b;
        case Fn::Pow: return std::pow(a, b);
        case Fn::Mod: return flooredRemainder(a, b);
        case Fn::Fmod: return std::fmod(a, b);
        case Fn::Max:
        case Fn::Min: return std::isnan(b) ? b : computeOrdering(instruction.fn, a, b, c);
        case Fn::Quantize: return std::min(std::fmax(std::nearbyint(a / b) + c, instruction.low), instruction.high);
        case Fn::Dequantize: return (a - c) * b;
        default: return computeOrdering(instruction.fn, a, b, c);
    }
}

Tensor evaluate(const Program& program, DType arithmetic, DType result) {
    return withWideType(arithmetic, [&]<class T>(T) {
        return evaluateIn<std::conditional_t<std::is_integral_v<T>, T, double>>(program).to(result);
    });
}

}  // namespace ql::reference
