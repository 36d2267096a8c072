#include "kernels/strided.h"

namespace ql {

StridedWalk::StridedWalk(const Shape& shape, const Shape& elementStrides) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) continue;
        if (!sizes.empty() && strides.back() == elementStrides[axis] * shape[axis]) {
            sizes.back() *= shape[axis];
            strides.back() = elementStrides[axis];
        } else {
            sizes.push_back(shape[axis]);
            strides.push_back(elementStrides[axis]);
        }
    }
    if (sizes.empty()) {
        sizes = {1};
        strides = {1};
    }
}

}  // namespace ql
