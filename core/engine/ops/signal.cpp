// Fourier transforms, in float64.
#include "core/engine/registry.h"
#include "kernels/fourier.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Converts `x` to float64 pairs of real and imaginary parts. Its last axis must hold a real value, or such a pair.
Tensor asComplex(const Tensor& x) {
    require(x.dim(-1) == 1 || x.dim(-1) == 2, "the last axis of {} must be of size 1 or 2", x.shape());
    return take(x.to(DType::Float64), x.rank() - 1, {0, x.dim(-1) == 2 ? 1 : -1}, Tensor::scalar(0.0));
}

void dft(Call& call) {
    const Tensor& x = call[0];
    const size_t axis = normalAxis(
        call.has(2) ? call[2].item<int64_t>() : call.node.integer("axis", call.node.opset < 20 ? 1 : -2), x.rank());
    require(axis + 1 < x.rank(), "its axis must not be the last");
    const bool inverse = call.node.flag("inverse");
    const bool isOneSided = call.node.flag("onesided");
    const bool mirrors = inverse && isOneSided;
    const int64_t given = x.shape()[axis];
    const int64_t length = call.has(1) ? call[1].item<int64_t>() : mirrors ? 2 * (given - 1) : given;
    require(length > 0, "its length must be positive");
    Shape indices(elementCount(Shape{length}), -1);
    std::vector<double> signs(2 * length, 1);
    for (int64_t i = 0; i < length; ++i) {
        const bool isMirrored = mirrors && i > length / 2;  // the missing half is the conjugate of the given one
        if (const int64_t source = isMirrored ? length - i : i; source < given) indices[i] = source;
        if (isMirrored) signs[2 * i + 1] = -1;
    }
    Shape order = axisOrder(x.rank(), Layout::Plain);
    std::swap(order[axis], order[x.rank() - 2]);
    const Tensor rows = take(transpose(asComplex(x), order), x.rank() - 2, indices, Tensor::scalar(0.0));
    Tensor result = fourierRows(compute(Fn::Mul, rows, Tensor::of(signs, {length, 2})), inverse);
    if (isOneSided)
        result = inverse ? narrow(result, x.rank() - 1, 0, 1) : narrow(result, x.rank() - 2, 0, length / 2 + 1);
    call.give(transpose(result, order).to(x.type()));
}

void stft(Call& call) {
    const Tensor signal =
        asComplex(call[0].rank() == 2 ? call[0].reshaped({call[0].dim(0), call[0].dim(1), 1}) : call[0]);
    const auto step = call[1].item<int64_t>();
    const int64_t length = call.has(3) ? call[3].item<int64_t>() : call[2].size();
    require(signal.rank() == 3 && step > 0 && length > 0 && length <= signal.dim(1),
            "frames of {} every {} do not fit shape {}", length, step, call[0].shape());
    const Shape shape{signal.dim(0), (signal.dim(1) - length) / step + 1, length, 2};
    Tensor frames = gatherStrided(signal, shape, {2 * signal.dim(1), 2 * std::min(step, signal.dim(1)), 2, 1});
    if (call.has(2)) frames = compute(Fn::Mul, frames, call[2].reshaped({length, 1}));
    call.give(narrow(fourierRows(frames, false), 2, 0, call.node.flag("onesided", true) ? length / 2 + 1 : length)
                  .to(call[0].type()));
}

}  // namespace

Operators signalOperators() { return {{"DFT", dft}, {"STFT", stft}}; }

}  // namespace ql
