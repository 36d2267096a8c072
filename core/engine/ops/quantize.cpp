#include "core/engine/formula.h"
#include "kernels/device/kernels.h"
#include "kernels/movement.h"
#include "kernels/statistics.h"

namespace ql {
namespace {

/// A scale or zero point: one for the tensor, for each index of an axis, or for each block along it.
Expr parameter(Formula& f, size_t input) {
    if (!f.has(input)) return 0;
    const Tensor& values = f.tensor(input);
    const int64_t axis = f.node.integer("axis", 1);
    const int64_t block = f.node.integer("block_size", 0);
    if (block <= 0) return f.along(values, axis);
    Shape indices(f.tensor(0).dim(axis));
    require(values.rank() == f.term(0).rank &&
                ceilDiv(std::ssize(indices), std::min(block, kMaxElements)) == values.dim(axis),
            "blocks of ", block, " with scales of ", values.shape(), " do not fit shape ", f.tensor(0).shape());
    for (int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = i / block;
    return f.load(take(values, normalAxis(axis, values.rank()), indices));
}

DType typeAttribute(const Node& node, std::string_view attribute, DType otherwise) {
    const int64_t code = node.integer(attribute, 0);
    return code == 0 ? otherwise : dtypeFromCode(code);
}

Expr quantized(Formula& f) {
    f.arithmetic = DType::Float32;
    f.result = f.has(2) ? f.term(2).type : typeAttribute(f.node, "output_dtype", DType::UInt8);
    if (!isInteger(f.result) || !fitsFloat32(f.result)) unsupported("there is no native quantization to ", f.result);
    const DType division = typeAttribute(f.node, "precision", f.term(1).type);
    if (!isHalf(division)) return quantize(f[0], parameter(f, 1), parameter(f, 2), f.result);
    const Expr ratio =
        compute(division == DType::Float16 ? Fn::RoundToFloat16 : Fn::RoundToBFloat16, f[0] / parameter(f, 1));
    return quantize(ratio, 1, parameter(f, 2), f.result);
}

Expr dequantized(Formula& f) {
    f.arithmetic = DType::Float32;
    f.result = typeAttribute(f.node, "output_dtype", f.term(1).type);
    require(isFloat(f.result), "its scale is ", f.result, ", not a float");
    return compute(Fn::Dequantize, f[0], parameter(f, 1), parameter(f, 2));
}

std::pair<float, float> rangeOf(const Tensor& x) {
    if (!device::canSummarize(x)) return cpu::finiteRange(x.on(nullptr));
    const ChannelRanges ranges = device::channelRanges(x.reshaped({1, x.size()}), 0)();
    return {ranges.min[0], ranges.max[0]};
}

void quantizeDynamically(Call& call) {
    const auto [least, greatest] = rangeOf(call[0]);
    const float low = std::min(least, 0.0F);
    const float high = std::max(greatest, 0.0F);
    const float scale = high > low ? (high - low) / 255 : 1;
    const float zero = std::nearbyint(std::clamp(-low / scale, 0.0F, 255.0F));
    Program program;
    call.give(evaluate(quantize(load(program, call[0]), scale, zero, DType::UInt8), DType::Float32, DType::UInt8));
    call.give(Tensor::scalar(scale), 1);
    call.give(Tensor::scalar(zero).to(DType::UInt8), 2);
}

}  // namespace

Operators quantizeOperators() {
    return {
        {.name = "DequantizeLinear", .formula = dequantized},
        {"DynamicQuantizeLinear", quantizeDynamically, kAnyLayout},
        {.name = "QuantizeLinear", .formula = quantized},
    };
}

}  // namespace ql
