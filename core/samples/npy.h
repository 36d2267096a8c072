// NumPy's array format.
#pragma once

#include <functional>

#include "kernels/tensor.h"

namespace ql {

/// An array in a file, whose values are read on demand, a few rows at a time.
struct Array {
    std::string name;
    DType type = DType::Undefined;
    Shape shape;

    /// Reads indices [first, first + count) of the first axis.
    std::function<Tensor(int64_t first, int64_t count)> rows;
    /// Why the array cannot be read; empty if it can. The problem is reported only if the array is needed.
    std::string problem;

    Tensor whole() const { return shape.empty() ? rows(0, 1) : rows(0, shape[0]); }
};

/// Presents a plain tensor as an array. Its rows share the tensor's buffer.
Array arrayOf(std::string name, Tensor values);

/// Reads `size` bytes at `offset` into `out`. Calls mostly come in order of increasing offset.
using ByteReader = std::function<void(uint64_t offset, uint64_t size, void* out)>;

/// Parses the header of a .npy file. The returned array keeps a copy of `read`, with which it reads values later.
Array openNpy(const ByteReader& read, uint64_t fileSize);

/// Returns the tensor in the CPU's memory, in row-major order, and in a type that NumPy has. Other types are widened:
/// floats such as BF16 to float32, and integers narrower than a byte to int8.
Tensor forNumpy(const Tensor& tensor);

/// Serialises forNumpy(tensor) as a .npy file.
std::string npyBytes(const Tensor& tensor);

}  // namespace ql
