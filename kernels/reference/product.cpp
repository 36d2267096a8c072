#include "kernels/reference/product.h"

#include <Eigen/Core>

#include "kernels/reference/elementwise.h"

namespace ql::reference {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<Matrix> matrixAt(const Tensor& stacked, int64_t index, int64_t rows, int64_t columns) {
    return {stacked.data<double>() + index * rows * columns, rows, columns};
}

Matrix times(const Matrix& a, const Matrix& b) { return a * b; }

Tensor perChannel(const Tensor& values, size_t axis, size_t rank) {
    return values.reshaped(alongAxis(values.size(), axis, rank));
}

Tensor centred(const Tensor& values, const std::vector<int32_t>& zeros, size_t axis) {
    if (!isByte(values.type()) || zeros.empty()) return values.plain().to(DType::Float64);
    Program program;
    const int value = program.load(values);
    program.apply(Fn::Sub, value, program.load(perChannel(Tensor::of(zeros), axis, values.rank())));
    return evaluate(program, DType::Float64, DType::Float64).plain();
}

Tensor finish(const Tensor& sums, size_t channelAxis, const Operands& operands) {
    Program program;
    int value = program.load(sums);
    const auto combine = [&](Fn fn, const Tensor& operand) { value = program.apply(fn, value, program.load(operand)); };
    if (operands.scales.valid()) combine(Fn::Mul, perChannel(operands.scales, channelAxis, sums.rank()));
    if (operands.bias.valid()) combine(Fn::Add, perChannel(operands.bias, channelAxis, sums.rank()));
    if (operands.residual.valid()) combine(Fn::Add, operands.residual);
    if (operands.clips())
        value = program.apply(Fn::Clip, value, program.constant(operands.low), program.constant(operands.high));
    if (isByte(operands.result)) {
        const auto [low, high] = integerLimits(operands.result);
        program.add({Fn::Quantize,
                     {value, program.constant(operands.resultScale), program.constant(operands.resultZero)},
                     low,
                     high});
    }
    return evaluate(program, DType::Float64, operands.result);
}

/// Calls `work(row, column, channel, position)` for each entry of the patch matrix, [channels × taps, positions],
/// that lies inside the image.
template <class Work>
void forEachPatchEntry(const std::vector<int64_t>& taps, int64_t tapCount, int64_t channels, const Work& work) {
    for (int64_t channel = 0; channel < channels; ++channel)
        for (int64_t i = 0; i < std::ssize(taps); ++i)
            if (taps[i] >= 0) work(channel * tapCount + i % tapCount, i / tapCount, channel, taps[i]);
}

}  // namespace

Tensor convolve(const ConvShape& shape, const Operands& operands) {
    const Tensor x = centred(operands.x, {operands.xZero}, 0);
    const Tensor w = centred(operands.w, operands.wZero, 0);
    const Tensor sums = Tensor::zeros(DType::Float64, shape.resultShape());
    Window window = shape.window;
    const int64_t inSize = elementCount(window.input);
    const int64_t outSize = elementCount(window.output);
    const int64_t tapCount = elementCount(window.kernel);
    const int64_t in = shape.inChannels / shape.groups;
    const int64_t out = shape.outChannels / shape.groups;
    if (shape.transposed) std::swap(window.input, window.output);
    const std::vector<int64_t> taps = window.taps();
    for (int64_t part = 0; part < shape.batch * shape.groups; ++part) {
        const auto image = matrixAt(x, part, in, inSize);
        auto result = matrixAt(sums, part, out, outSize);
        if (shape.transposed) {
            const Matrix patches = times(matrixAt(w, part % shape.groups, in, out * tapCount).transpose(), image);
            forEachPatchEntry(taps, tapCount, out, [&](auto row, auto column, auto channel, auto position) {
                result(channel, position) += patches(row, column);
            });
        } else {
            Matrix patches = Matrix::Zero(in * tapCount, outSize);
            forEachPatchEntry(taps, tapCount, in, [&](auto row, auto column, auto channel, auto position) {
                patches(row, column) = image(channel, position);
            });
            result = times(matrixAt(w, part % shape.groups, out, in * tapCount), patches);
        }
    }
    return finish(sums, 1, operands);
}

Tensor multiply(const MatMulShape& shape, const Operands& operands) {
    return forEachMatrix(shape, operands, [&](const Operands& one) {
        const Tensor x = centred(one.x, {one.xZero}, 0);
        const Tensor w = centred(one.w, one.wZero, shape.transposed ? 0 : 1);
        Matrix right = matrixAt(w, 0, w.dim(0), w.dim(1));
        if (shape.transposed) right.transposeInPlace();
        const Tensor sums(DType::Float64, {shape.rows, shape.columns});
        matrixAt(sums, 0, shape.rows, shape.columns) = times(matrixAt(x, 0, shape.rows, shape.depth), right);
        return finish(sums, 1, one);
    });
}

}  // namespace ql::reference
