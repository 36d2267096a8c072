#include "core/engine/formula.h"
#include "kernels/device/channel_tasks.h"
#include "kernels/device/kernels.h"
#include "kernels/float8.h"
#include "kernels/movement.h"
#include "kernels/statistics.h"

namespace ql {
namespace {

/// Shapes a scale or zero point so that it broadcasts to `shape`. The parameter may be per tensor, per axis or per
/// block.
Tensor broadcastParameter(const Node& node, const Tensor& values, const Shape& shape) {
    const int64_t block = node.integer("block_size", 0);
    if (block <= 0 && values.size() == 1) return values.reshaped({});
    const size_t axis = normalAxis(node.integer("axis", 1), shape.size());
    if (block <= 0) return values.reshaped(alongAxis(shape[axis], axis, shape.size()));
    Shape indices(shape[axis]);
    require(values.rank() == shape.size() &&
                ceilDiv(std::ssize(indices), std::min(block, kMaxElements)) == values.shape()[axis],
            "blocks of {} with scales of {} do not fit shape {}", block, values.shape(), shape);
    for (int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = i / block;
    return take(values, axis, indices);
}

Expr parameter(Formula& f, size_t input) {
    if (!f.has(input)) return 0;
    if (f.node.integer("block_size", 0) <= 0) return f.along(f.tensor(input), f.node.integer("axis", 1));
    return f.load(broadcastParameter(f.node, f.tensor(input), f.tensor(0).shape()));
}

DType typeAttribute(const Node& node, std::string_view attribute, DType otherwise) {
    const int64_t code = node.integer(attribute, 0);
    return code == 0 ? otherwise : dtypeFromCode(code);
}

Expr quantized(Formula& f) {
    f.arithmetic = DType::Float32;
    f.result = f.has(2) ? f.term(2).type : typeAttribute(f.node, "output_dtype", DType::UInt8);
    if (!isInteger(f.result) || !fitsFloat32(f.result)) unsupported("there is no native quantization to {}", f.result);
    const DType division = typeAttribute(f.node, "precision", f.term(1).type);
    if (!isHalf(division)) return quantize(f[0], parameter(f, 1), parameter(f, 2), f.result);
    const Expr ratio =
        compute(division == DType::Float16 ? Fn::RoundToFloat16 : Fn::RoundToBFloat16, f[0] / parameter(f, 1));
    return quantize(ratio, 1, parameter(f, 2), f.result);
}

Expr dequantized(Formula& f) {
    f.arithmetic = DType::Float32;
    f.result = typeAttribute(f.node, "output_dtype", f.term(1).type);
    require(isFloat(f.result), "its scale is {}, not a float", f.result);
    return compute(Fn::Dequantize, f[0], parameter(f, 1), parameter(f, 2));
}

void requirePlainFloat8(const Call& call) {
    const Tensor zero = call.optional(2);
    if (call[1].type() != DType::Float32 ||
        std::ranges::any_of(std::span(zero.data(), zero.byteSize()), std::identity()))
        unsupported("there is a native kernel for 8-bit floats only with float32 scales and no zero point");
}

void quantizeToFloat8(Call& call) {
    requirePlainFloat8(call);
    call.give(
        toFloat8(compute(Fn::Div, call[0].to(DType::Float32), broadcastParameter(call.node, call[1], call[0].shape())),
                 call.node.flag("saturate", true)));
}

void dequantizeFloat8(Call& call) {
    requirePlainFloat8(call);
    require(call[0].type() == DType::Float8E4M3, "its input is {}, not what the model declares", call[0].type());
    call.give(compute(Fn::Mul, fromFloat8(call[0]), broadcastParameter(call.node, call[1], call[0].shape()))
                  .to(typeAttribute(call.node, "output_dtype", DType::Float32)));
}

/// Computes DynamicQuantizeLinear's scale and zero point. If a device computes them, both stay there, so that the CPU
/// need not wait for the device.
std::pair<Tensor, Tensor> dynamicScaleAndZero(const Tensor& x) {
    if (device::canSummarize(x)) return device::dynamicGrid(x);
    const auto [least, greatest] = cpu::finiteRange(x.on(nullptr));
    const auto [scale, zero] = device::dynamicGridOf(least, greatest);
    return {Tensor::scalar(scale), Tensor::scalar(zero).to(DType::UInt8)};
}

void quantizeDynamically(Call& call) {
    const auto [scale, zero] = dynamicScaleAndZero(call[0]);
    Program program;
    const Expr x = load(program, call[0]);
    const auto parameter = [&](const Tensor& value) {
        return value.device() != nullptr ? load(program, value) : Expr(value.item<float>());
    };
    call.give(evaluate(quantize(x, parameter(scale), parameter(zero), DType::UInt8), DType::Float32, DType::UInt8));
    call.give(scale, 1);
    call.give(zero, 2);
}

}  // namespace

Operators quantizeOperators() {
    return {
        {.name = "DequantizeLinear", .formula = dequantized},
        {"DynamicQuantizeLinear", quantizeDynamically, kAnyLayout},
        {.name = "QuantizeLinear", .formula = quantized},
        {"DequantizeLinear of float8", dequantizeFloat8, kAnyLayout | kAnyType},
        {"QuantizeLinear of float8", quantizeToFloat8, kAnyLayout | kAnyType},
    };
}

}  // namespace ql
