#include "kernels/device/launch.h"

namespace ql::device {
namespace {

void needIntegers(DType type) {
    if (!canLoad(type) || (type != DType::Bool && (!isInteger(type) || storedBits(type) < 8)))
        unsupported("a device has no integer arithmetic with {}", type);
}

}  // namespace

Tensor evaluateIntegers(const Program& program, DType type, Device& device) {
    device.need(DeviceKernel::IntegerArithmetic);
    needIntegers(type);
    Tensor result = program.allocateResult(type, &device);
    if (result.size() == 0) return result;
    std::vector<Tensor> held;
    const auto operandOf = [&](const Tensor& x) -> IntegerTask::Operand {
        needIntegers(x.type());
        if (x.device() == nullptr && x.size() == 1) return {.constant = x.item<int64_t>()};
        const Tensor& moved = held.emplace_back(x.on(&device));
        return {{moved.data(), moved.type(), walkOf(walkAlong(moved, result))}};
    };
    std::vector<IntegerTask::Operand> values;
    for (const Instruction& step : program.code()) {
        const auto [a, b, c] = step.operands;
        const bool isLast = &step == &program.code().back();
        if (step.fn == Fn::Constant && std::abs(step.low) < 0x1p62 && !isLast) {
            values.push_back({.constant = static_cast<int64_t>(step.low)});
        } else if (step.fn == Fn::Load) {
            values.push_back(operandOf(program.inputs()[a]));
            if (isLast)
                launch(result, IntegerTask{result.size(), Fn::Load, values.back(), {}, {}, result.data(), type});
        } else if (std::ranges::count(IntegerTask::kFunctions, step.fn) > 0) {
            const Tensor to = isLast ? result : Tensor(DType::Int64, result.shape(), result.layout(), &device);
            launch(to, IntegerTask{to.size(), step.fn, values[a], values[b], values[c], to.data(), to.type()});
            values.push_back(operandOf(to));
        } else {
            unsupported("a device has no such integer arithmetic");
        }
    }
    return result;
}

}  // namespace ql::device
