// Convolutions and matrix products, in floats and in 8-bit integers.
#include "core/engine/linear.h"
#include "core/engine/registry.h"

namespace ql {
namespace {

Tensor run(Call& call, Operands operands) {
    auto& linear = call.cachedState<Linear>(call.node);
    Tensor result = linear.run(std::move(operands));
    call.state.kernel = linear.kernel();
    return result;
}

Operands floatOperands(Call& call) {
    require(!isByte(call[0].type()), "its operands are {}, which needs the integer form of the operator",
            call[0].type());
    return {.x = call[0], .w = call[1], .packer = call.runner.packerFor({call.node.input(1)})};
}

void product(Call& call) {
    Operands operands = floatOperands(call);
    operands.bias = call.optional(2);
    operands.mayRound = true;
    call.give(run(call, std::move(operands)).to(call[0].type()));
}

void gemm(Call& call) {
    constexpr int kFirstWithAnyRank = 29;
    const bool fits = call[0].rank() == 2 || (call.node.opset >= kFirstWithAnyRank && call[0].rank() > 0);
    require(fits && call[1].rank() == 2, "its operands must be matrices, but are {} and {}", call[0].shape(),
            call[1].shape());
    const double alpha = call.node.real("alpha", 1);
    const double beta = call.node.real("beta", 1);
    auto& linear = call.cachedState<Linear>(call.node);
    linear.prepare(call[0], call[1]);
    const bool isPlain = isFloat(call[0].type()) && alpha == 1 &&
                         (!call.has(2) || (beta == 1 && linear.isChannelVector(call[2].shape())));
    if (isPlain) return product(call);
    Program program;
    Expr sum = load(program, run(call, floatOperands(call))) * alpha;
    if (call.has(2) && beta != 0) sum = sum + load(program, call[2]) * beta;
    const DType type = call[0].type();
    call.give(evaluate(sum, isFloat(type) || (alpha == 1 && beta == 1) ? type : DType::Float64, type));
}

Operands integerOperands(Call& call, size_t w, size_t wZero, const IntegerParameters& parameters) {
    require(isByte(call[0].type()), "its input is {}, not 8-bit integers", call[0].type());
    Operands operands{
        .x = call[0], .w = call[w], .packer = call.runner.packerFor({call.node.input(w), call.node.input(wZero)})};
    auto& linear = call.cachedState<Linear>(call.node);
    linear.prepare(operands.x, operands.w);
    if (!setIntegerParameters(linear, parameters, operands))
        unsupported("there is no native kernel for scales or zero points that vary by row");
    return operands;
}

void integerProduct(Call& call) {
    Operands operands = integerOperands(call, 1, 3, {.xZero = call.optional(2), .wZero = call.optional(3)});
    operands.result = DType::Int32;
    call.give(run(call, std::move(operands)));
}

void quantizedProduct(Call& call) {
    Operands operands = integerOperands(call, 3, 5, {call[1], call[2], call[4], call[5]});
    require(isByte(call[7].type()), "its result is {}, not 8-bit integers", call[7].type());
    if (call.has(8)) operands.bias = compute(Fn::Mul, operands.scales, call[8]);
    operands.result = call[7].type();
    operands.resultScale = call[6].item<float>();
    operands.resultZero = call[7].item<int32_t>();
    call.give(run(call, std::move(operands)));
}

}  // namespace

Operators linearOperators() {
    return {
        {"Conv", product, kAnyLayout},
        {"ConvInteger", integerProduct, kAnyLayout},
        {"ConvTranspose", product, kAnyLayout},
        {"Gemm", gemm},
        {"MatMul", product},
        {"MatMulInteger", integerProduct},
        {"QLinearConv", quantizedProduct, kAnyLayout},
        {"QLinearMatMul", quantizedProduct},
    };
}

}  // namespace ql
