#pragma once

#include "kernels/shape.h"

namespace ql {

/// How a kernel slides over the spatial axes. Every member has one entry for each of them.
struct Window {
    Shape input, output, kernel, strides, dilations, padBegin, padEnd;

    size_t rank() const { return input.size(); }
    int64_t extent(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }

    /// Where tap `tap` of output position `position` lies on one input axis; it may be in the padding.
    int64_t coordinate(size_t axis, int64_t position, int64_t tap) const {
        return position * strides[axis] - padBegin[axis] + tap * dilations[axis];
    }

    /// For each output position and each tap, the row-major input position, or -1 in the padding.
    std::vector<int64_t> taps() const;

    /// [batch, channels, output...]
    Shape resultShape(int64_t batch, int64_t channels) const;
};

}  // namespace ql
