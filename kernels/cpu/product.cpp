#include "kernels/cpu/product.h"

#include "kernels/cpu/attention.h"
#include "kernels/cpu/elementwise.h"
#include "kernels/cpu/few_rows.h"
#include "kernels/cpu/onednn.h"
#include "kernels/cpu/panel_product.h"
#include "kernels/cpu/panel_tile.h"
#include "kernels/reference/product.h"

namespace ql::cpu {
namespace {

bool isEmpty(const Operands& operands) { return operands.x.size() == 0 || operands.w.size() == 0; }
bool isTunedFloat(DType type) { return type == DType::Float32 || isHalf(type); }

/// Whether the panel products are faster than oneDNN's, as they are for many weights, which they prefetch.
bool prefersPanels(const Operands& operands) {
    constexpr int64_t kFewWeights = 4096;  // these stay in L1
    if (operands.w.size() <= kFewWeights) return false;
    if (operands.x.type() == DType::Float32) return operands.packer ? onednn::hasAvx2() : onednn::hasOnlyAvx2();
    return operands.packer && operands.x.type() == DType::UInt8 && panelsHaveVnni() && onednn::hasVnniWithoutAmx();
}

/// oneDNN wants symmetric int8 weights, and passes even bare sums through float32.
bool suitsOneDnnIntegers(const Operands& operands) {
    return operands.w.type() == DType::Int8 && operands.result != DType::Int32 &&
           std::ranges::all_of(operands.wZero, [](int zero) { return zero == 0; });
}

/// Whether the padding is so wide that a window can lie wholly in it. With a zero point, oneDNN's integer kernels then
/// read corrections that they never computed.
bool hasBlindWindows(const Window& window) {
    for (size_t axis = 0; axis < window.rank(); ++axis)
        if (std::max(window.padBegin[axis], window.padEnd[axis]) >= window.extent(axis) ||
            (window.kernel[axis] > 1 && window.dilations[axis] > window.input[axis]))
            return true;
    return false;
}

/// Where a group has several blocks of output channels, oneDNN's integer kernels may take another group's corrections
/// for the input's zero point.
bool hasWideGroups(const ConvShape& shape) {
    constexpr int64_t kBlock = 16;
    return shape.groups > 1 && shape.outChannels / shape.groups > kBlock;
}

/// With AMX, oneDNN's transposed convolution of BF16 leaves out the bias where no input reaches the result.
NamedProduct makeWidenedConvolution(const ConvShape& shape, Operands operands) {
    const auto widen = [](Operands& given) -> Operands& {
        given.x = given.x.to(DType::Float32);
        given.w = given.w.to(DType::Float32);
        return given;
    };
    NamedProduct product = makeConvolution(shape, widen(operands));
    product.run = [widen, run = product.run](Operands& given) { return run(widen(given)); };
    return product;
}

bool hasOneZeroPoint(const Operands& operands) {
    return std::ranges::adjacent_find(operands.wZero, std::not_equal_to()) == operands.wZero.end();
}

/// The same product with w in int8, and its zero point given once.
Operands withSignedWeights(Operands operands) {
    const int shift = operands.w.type() == DType::UInt8 ? 128 : 0;
    operands.wZero = {(operands.wZero.empty() ? 0 : operands.wZero.front()) - shift};
    Program program;
    program.apply(Fn::Sub, program.load(operands.w), program.constant(shift));
    operands.w = evaluate(program, DType::Int8);
    return operands;
}

/// For attention, whose second operand is an activation: unsigned, or with a zero point.
NamedProduct makeActivationMatMul(const MatMulShape& shape, const Operands& operands) {
    NamedProduct product = onednn::makeMatMul(shape, withSignedWeights(operands));
    if (!product.run) return product;
    product.run = [run = product.run, general = makePanelMatMul(shape, operands.x.type()).run](Operands& given) {
        if (!hasOneZeroPoint(given)) return general(given);
        Operands shifted = withSignedWeights(given);
        return run(shifted);
    };
    return product;
}

/// Whether the product has no bias, residual or clipping, and neither operand's batch is broadcast.
bool isBareBatch(const Operands& operands) {
    return !operands.bias.valid() && !operands.residual.valid() && !operands.clips() &&
           std::ranges::equal(operands.x.shape().begin(), operands.x.shape().end() - 2, operands.w.shape().begin(),
                              operands.w.shape().end() - 2);
}

/// For two activations in float32. It sums in attend()'s order, so that observing attention changes no bit.
NamedProduct makeBatchMatMul(const MatMulShape& shape, const Operands& operands) {
    NamedProduct product = makePanelMatMul(shape, DType::Float32);
    if (!shape.transposed && isBareBatch(operands))
        product.run = [](Operands& given) { return multiplyBatch(given.x, given.w); };
    return product;
}

/// For products so small that creating a oneDNN primitive takes longer than thousands of runs.
Tensor multiplySmall(const MatMulShape& shape, const Operands& operands) {
    const Tensor x = operands.x.plain().to(DType::Float32);
    const Tensor w = operands.w.plain().to(DType::Float32);
    const Tensor bias = operands.bias.to(DType::Float32);
    const Tensor residual = operands.residual.plain();
    Tensor result(DType::Float32, shape.resultShape());
    const int64_t depthStride = shape.transposed ? 1 : shape.columns;
    const int64_t columnStride = shape.transposed ? shape.depth : 1;
    for (int64_t i = 0; i < result.size(); ++i) {
        const float* row = x.data<float>() + i / shape.columns * shape.depth;
        const float* column = w.data<float>() + i % shape.columns * columnStride;
        float sum = 0;
        for (int64_t k = 0; k < shape.depth; ++k) sum += row[k] * column[k * depthStride];
        if (bias.valid()) sum += bias.data<float>()[i % shape.columns];
        if (residual.valid()) sum += residual.data<float>()[i];
        result.data<float>()[i] = std::min(std::max(sum, operands.low), operands.high);
    }
    return result;
}

}  // namespace

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands) {
    const DType type = operands.x.type();
    if (type == DType::BFloat16 && shape.transposed) return makeWidenedConvolution(shape, operands);
    if (!isEmpty(operands)) {
        const bool mayBeOwn = !shape.transposed && (isByte(type) || type == DType::Float32);
        if (mayBeOwn && shape.isPointwise() && operands.packer && prefersPanels(operands))
            return makePanelConvolution(shape, type);
        // Without VNNI, oneDNN sums pairs of 8-bit products in 16 bits, which saturates.
        if (isTunedFloat(type) || (isByte(type) && suitsOneDnnIntegers(operands) && onednn::hasVnni() &&
                                   !hasBlindWindows(shape.window) && !hasWideGroups(shape)))
            if (NamedProduct product = onednn::makeConvolution(shape, operands); product.run) return product;
        if (mayBeOwn) return makePanelConvolution(shape, type);
    }
    return {[shape](Operands& given) { return reference::convolve(shape, given); }, "reference"};
}

NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands) {
    constexpr int64_t kSmall = 2048;
    constexpr int64_t kManyRows = 64;  // enough to pay for packing the weights in every run
    const DType type = operands.x.type();
    if (!isEmpty(operands)) {
        if (isTunedFloat(type) && operands.w.rank() == 2 && operands.x.size() <= kSmall / shape.columns)
            return {[shape](Operands& given) { return multiplySmall(shape, given); }, "direct"};
        if (type == DType::Float32 && operands.w.rank() > 2 && !operands.packer) {
            if (shape.rows >= kTileRows) return makeBatchMatMul(shape, operands);
            if (isBareBatch(operands))
                return {[shape](Operands& given) { return multiplyFewRows(shape, given.x, given.w); }, "few rows"};
        }
        if (operands.w.rank() == 2 && prefersPanels(operands) &&
            (operands.packer || operands.x.size() / shape.depth >= kManyRows))
            return makePanelMatMul(shape, type);
        if (isTunedFloat(type) || (isByte(type) && suitsOneDnnIntegers(operands) && onednn::hasVnni()))
            if (NamedProduct product = onednn::makeMatMul(shape, operands); product.run) return product;
        if (isByte(type) && !operands.packer && operands.result != DType::Int32 && onednn::hasVnniWithoutAmx())
            if (NamedProduct product = makeActivationMatMul(shape, operands); product.run) return product;
        if (isByte(type) || type == DType::Float32) return makePanelMatMul(shape, type);
    }
    return {[shape](Operands& given) { return reference::multiply(shape, given); }, "reference"};
}

}  // namespace ql::cpu
