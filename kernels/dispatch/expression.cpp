#include "kernels/expression.h"

#include "kernels/cpu/elementwise.h"
#include "kernels/device/kernels.h"
#include "kernels/reference/elementwise.h"

namespace ql {
namespace {

Expr append(Instruction instruction, std::initializer_list<Expr> operands) {
    const auto* owner = std::ranges::find_if(operands, [](const Expr& each) { return each.program != nullptr; });
    require(owner != operands.end(), "an expression has no tensor in it");
    Program& program = *owner->program;
    std::ranges::transform(operands, instruction.operands.begin(), [&](const Expr& each) { return each.in(program); });
    return {program, program.add(instruction)};
}

}  // namespace

Expr load(Program& program, Tensor input) { return {program, program.load(std::move(input))}; }

Expr compute(Fn fn, Expr a) { return append({fn}, {a}); }
Expr compute(Fn fn, Expr a, Expr b) { return append({fn}, {a, b}); }
Expr compute(Fn fn, Expr a, Expr b, Expr c) { return append({fn}, {a, b, c}); }

Expr quantize(Expr x, Expr scale, Expr zero, DType type) {
    const auto [low, high] = integerLimits(type);
    return append({Fn::Quantize, {}, low, high}, {x, scale, zero});
}

Tensor evaluate(Expr expression, DType arithmetic, DType result) {
    Program& program = *expression.program;
    program.finish(expression.index);
    const bool inFloat32 = arithmetic == DType::Float32 || isHalf(arithmetic) || arithmetic == DType::Bool;
    for (const Tensor& input : program.inputs()) {
        if (input.device() == nullptr) continue;
        if (isInteger(arithmetic)) return device::evaluateIntegers(program, result, *input.device());
        if (!inFloat32) unsupported("a device has no arithmetic in {}", arithmetic);
        return device::evaluate(program, result, *input.device());
    }
    return inFloat32 ? cpu::evaluate(program, result) : reference::evaluate(program, arithmetic, result);
}

Tensor compute(Fn fn, const Tensor& a) {
    Program program;
    return evaluate(compute(fn, load(program, a)), a.type());
}

Tensor compute(Fn fn, const Tensor& a, const Tensor& b) {
    Program program;
    return evaluate(compute(fn, load(program, a), load(program, b)), a.type());
}

}  // namespace ql
