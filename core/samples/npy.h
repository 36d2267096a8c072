// NumPy's array format.
#pragma once

#include <functional>

#include "kernels/tensor.h"

namespace ql {

/// An array in a file, read a few rows at a time.
struct Array {
    std::string name;
    DType type = DType::Undefined;
    Shape shape;

    /// Indices [first, first + count) of the first axis.
    std::function<Tensor(int64_t first, int64_t count)> rows;
    std::string problem;  // why it cannot be read, which matters only if it is needed

    Tensor whole() const { return shape.empty() ? rows(0, 1) : rows(0, shape[0]); }
};

/// Reads `size` bytes at `offset`. Offsets mostly rise.
using ByteReader = std::function<void(uint64_t offset, uint64_t size, void* out)>;

Array openNpy(const ByteReader& read, uint64_t fileSize);

/// BF16, and the types narrower than a byte, are widened, since NumPy has none of them.
std::string npyBytes(const Tensor& tensor);

}  // namespace ql
