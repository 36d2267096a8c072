#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ql {

using Shape = std::vector<int64_t>;

/// No tensor, and no dimension of an empty one, is larger: sums and products of two sizes then cannot overflow.
constexpr int64_t kMaxElements = int64_t{1} << 40;

/// Refuses negative sizes and more than kMaxElements.
int64_t elementCount(std::span<const int64_t> shape);

/// The product of the sizes of axes [first, last).
int64_t sizeBetween(const Shape& shape, size_t first, size_t last);
inline int64_t sizeFrom(const Shape& shape, size_t first) { return sizeBetween(shape, first, shape.size()); }

/// Row-major strides, in elements.
Shape plainStrides(const Shape& shape);

/// NumPy's broadcasting.
Shape broadcastShapes(const Shape& a, const Shape& b);

/// Strides that read a tensor of `shape` and `strides` as if it were broadcast to `target`.
Shape broadcastStrides(const Shape& shape, const Shape& strides, const Shape& target);

/// Counts a negative axis from the end, and refuses one out of range.
size_t normalAxis(int64_t axis, size_t rank);

/// The shape of a vector of `length` that broadcasts along `axis` of a tensor of `rank`.
Shape alongAxis(int64_t length, size_t axis, size_t rank);

/// Steps `index` to the next position in row-major order; false after the last.
bool nextIndex(Shape& index, const Shape& shape);

int64_t offsetOf(const Shape& index, const Shape& strides);

constexpr int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace ql
