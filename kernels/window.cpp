#include "kernels/window.h"

#include "kernels/buffer_pool.h"

namespace ql {

std::vector<int64_t> Window::taps() const {
    std::vector<int64_t> result;
    const int64_t count = elementCount(Shape{elementCount(output), elementCount(kernel)});
    if (count == 0) return result;
    requireMemory(count * sizeof(int64_t));
    result.reserve(count);
    Shape position(rank(), 0);
    Shape tap(rank(), 0);
    do {
        do {
            int64_t offset = 0;
            for (size_t axis = 0; axis < rank() && offset >= 0; ++axis) {
                const int64_t at = coordinate(axis, position[axis], tap[axis]);
                offset = at >= 0 && at < input[axis] ? offset * input[axis] + at : -1;
            }
            result.push_back(offset);
        } while (nextIndex(tap, kernel));
    } while (nextIndex(position, output));
    return result;
}

Shape Window::resultShape(int64_t batch, int64_t channels) const {
    Shape shape{batch, channels};
    for (const int64_t size : output) shape.push_back(size);
    return shape;
}

}  // namespace ql
