#pragma once

#include "kernels/tensor.h"

namespace ql {

/// Weights in 2, 4 or 8 bits, where each `block` of a column has its own scale and zero point. The layout is that of
/// ONNX Runtime's MatMulNBits: the first value in the lowest bits of a byte, and a short last block padded.
struct BlockMatrix {
    /// All zeros, for put() to fill.
    static BlockMatrix blank(int64_t columns, int64_t depth, int64_t block, int bits, bool hasZeros);

    int64_t blocks() const { return ceilDiv(depth, block); }
    int64_t blockBytes() const { return block * bits / 8; }
    int64_t zeroBytes() const { return ceilDiv(blocks() * bits, 8); }  // of a column
    /// Refuses tensors whose types or sizes do not fit.
    void check() const;

    int levelAt(int64_t column, int64_t k) const;
    float zeroAt(int64_t column, int64_t blockIndex) const;
    /// Some columns in float32, as [indices, depth]. The caller checks the bounds.
    Tensor dequantize(const std::vector<int64_t>& indices) const;

    /// Fills columns from `first` on. `centred` is int8 [depth, count], without the zero points. The others are float32
    /// [blocks, count].
    void put(int64_t first, const Tensor& centred, const Tensor& blockScales, const Tensor& blockZeros) const;

    int64_t columns = 0, depth = 0, block = 0;
    int bits = 4;
    Tensor levels;  // uint8 [columns, blocks, blockBytes]
    Tensor scales;  // float32 [columns, blocks]
    Tensor zeros;   // uint8 [columns, zeroBytes], or float32 like the scales; invalid for 2^(bits - 1)
};

namespace cpu {

/// The matrix in the order that multiplyBlocks() reads on this CPU. Up to 4 bits stay two to a byte.
Tensor packBlocks(const BlockMatrix& w);

/// float32 [..., depth] times the matrix, of which only the sizes are read, plus an optional bias. With `roundsInput`
/// each block of x is first rounded to int8, and the sums within a block are exact.
Tensor multiplyBlocks(const Tensor& x, const BlockMatrix& w, const Tensor& packed, const Tensor& bias,
                      bool roundsInput);

/// What that rounding makes of x.
Tensor roundInputBlocks(const Tensor& x, int64_t block);

}  // namespace cpu
}  // namespace ql
