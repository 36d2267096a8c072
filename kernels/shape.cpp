#include "kernels/shape.h"

#include <algorithm>
#include <numeric>

#include "kernels/error.h"

namespace ql {

int64_t elementCount(std::span<const int64_t> shape) {
    constexpr size_t kMostAxes = 64;  // as in NumPy
    if (shape.size() > kMostAxes) invalid("a shape has {} axes; the limit is {}", shape.size(), kMostAxes);
    int64_t count = 1;
    bool empty = false;
    for (const int64_t size : shape) {
        if (size < 0) invalid("shape {} has a negative size", Shape(shape.begin(), shape.end()));
        empty |= size == 0;
        if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kMaxElements)
            invalid("shape {} has more than 2^40 elements", Shape(shape.begin(), shape.end()));
    }
    // No memory bounds an empty tensor's other sizes, and kernels still loop over them.
    constexpr int64_t kLargestEmpty = int64_t{1} << 28;
    if (empty && count > kLargestEmpty)
        invalid("shape {} is empty, but its other sizes pass 2^28", Shape(shape.begin(), shape.end()));
    return empty ? 0 : count;
}

int64_t sizeBetween(const Shape& shape, size_t first, size_t last) {
    return first < last ? elementCount(std::span(shape).subspan(first, last - first)) : 1;
}

Shape plainStrides(const Shape& shape) {
    Shape strides(shape.size(), 1);
    for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
    return strides;
}

Shape broadcastShapes(const Shape& a, const Shape& b) {
    Shape result = a.size() >= b.size() ? a : b;
    const Shape& shorter = a.size() >= b.size() ? b : a;
    for (size_t i = 0; i < shorter.size(); ++i) {
        int64_t& size = result[result.size() - shorter.size() + i];
        require(size == shorter[i] || size == 1 || shorter[i] == 1, "shapes {} and {} do not broadcast", a, b);
        if (size == 1) size = shorter[i];
    }
    return result;
}

Shape broadcastStrides(const Shape& shape, const Shape& strides, const Shape& target) {
    require(shape.size() <= target.size(), "shape {} does not broadcast to {}", shape, target);
    Shape result(target.size(), 0);
    for (size_t i = 0; i < shape.size(); ++i) {
        const size_t axis = target.size() - shape.size() + i;
        require(shape[i] == target[axis] || shape[i] == 1, "shape {} does not broadcast to {}", shape, target);
        if (shape[i] != 1) result[axis] = strides[i];
    }
    return result;
}

size_t normalAxis(int64_t axis, size_t rank) {
    const auto count = static_cast<int64_t>(rank);
    require(axis >= -count && axis < count, "axis {} is out of range for rank {}", axis, rank);
    return axis < 0 ? axis + count : axis;
}

Shape alongAxis(int64_t length, size_t axis, size_t rank) {
    Shape shape(rank - axis, 1);
    shape.front() = length;
    return shape;
}

bool nextIndex(Shape& index, const Shape& shape) {
    for (size_t axis = shape.size(); axis-- > 0;) {
        if (++index[axis] < shape[axis]) return true;
        index[axis] = 0;
    }
    return false;
}

int64_t offsetOf(const Shape& index, const Shape& strides) {
    return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

}  // namespace ql
