#include "kernels/patches.h"

#include "kernels/parallel.h"

namespace ql::cpu {
namespace {

/// The offset of a tap's first channel, or -1 in the padding.
int64_t offsetOf(const Window& window, const Shape& strides, int64_t position, int64_t tap) {
    int64_t offset = 0;
    for (size_t axis = window.rank(); axis-- > 0;) {
        const int64_t at = window.coordinate(axis, position % window.output[axis], tap % window.kernel[axis]);
        if (at < 0 || at >= window.input[axis]) return -1;
        offset += at * strides[axis + 2];
        position /= window.output[axis];
        tap /= window.kernel[axis];
    }
    return offset + position * strides[0];
}

}  // namespace

Tensor gatherPatches(const Tensor& x, const Window& window, int64_t groups, const std::vector<int64_t>& positions) {
    const int64_t taps = elementCount(window.kernel);
    const int64_t width = x.dim(1) / groups;
    const Shape strides = x.strides();
    Tensor rows(DType::Float32, {std::ssize(positions), taps * x.dim(1)});
    parallelFor(rows.dim(0), grainFor(rows.dim(1)), [&](int64_t first, int64_t last) {
        for (int64_t i = first * taps; i < last * taps; ++i) {
            const int64_t offset = offsetOf(window, strides, positions[i / taps], i % taps);
            float* to = rows.data<float>() + i / taps * rows.dim(1) + i % taps * width;
            for (int64_t group = 0; group < groups; ++group, to += taps * width)
                for (int64_t k = 0; k < width; ++k)
                    to[k] = offset < 0 ? 0 : x.data<float>()[offset + (group * width + k) * strides[1]];
        }
    });
    return rows;
}

}  // namespace ql::cpu
