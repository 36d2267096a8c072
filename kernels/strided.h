#pragma once

#include <algorithm>

#include "kernels/shape.h"

namespace ql {

/// A walk through memory in the row-major order of `sizes`. Axes that are contiguous with their neighbour are merged,
/// and at least one remains.
struct StridedWalk {
    StridedWalk(const Shape& shape, const Shape& elementStrides);

    /// The memory offset of the walk's `position`th element, among the first `axes` axes.
    int64_t offsetAt(int64_t position, size_t axes) const {
        int64_t offset = 0;
        for (size_t axis = axes; axis-- > 1; position /= sizes[axis]) offset += position % sizes[axis] * strides[axis];
        return axes > 0 ? offset + position * strides[0] : 0;
    }

    /// Copies `count` elements of the walk, from its `first` on.
    template <class T>
    void gather(const T* source, int64_t first, int64_t count, T* out) const {
        const int64_t length = sizes.back();
        const int64_t stride = strides.back();
        for (int64_t row = first / length, column = first % length; count > 0; ++row, column = 0) {
            const T* from = source + offsetAt(row, sizes.size() - 1) + column * stride;
            const int64_t run = std::min(count, length - column);
            if (stride == 1) {
                std::copy_n(from, run, out);
            } else if (stride == 0) {
                std::fill_n(out, run, *from);
            } else {
                for (int64_t i = 0; i < run; ++i) out[i] = from[i * stride];
            }
            out += run;
            count -= run;
        }
    }

    bool contiguous() const { return sizes.size() == 1 && strides[0] == 1; }
    bool uniform() const { return sizes.size() == 1 && strides[0] == 0; }

    Shape sizes;
    Shape strides;
};

}  // namespace ql
