#pragma once

#include "kernels/tensor.h"

namespace ql {

/// The values that a [depth, columns] matrix of weights may be rounded to: (level - zero) × scale. What is called its
/// levels elsewhere is int8, and has the zero points taken off already.
struct Grid {
    int least = -127, greatest = 127;
    int64_t block = 0;           // so many rows share a scale; 0 for all
    bool pairsSaturate = false;  // rows 2k and 2k + 1 must not pass 128 together
    Tensor scales;               // float32 [blocks, columns], or [columns]
    Tensor zeros;                // whole numbers like the scales; invalid for 0

    int64_t blockOf(int64_t row) const { return block > 0 ? row / block : 0; }
};

namespace cpu {

/// Gives a grid of blocks the scales for these weights, and if its least level is 0, the zero points. Each block's
/// range is covered whole; or with the energy of each row's input, narrowed where that lowers the weighted error.
void fitBlocks(Grid& grid, const Tensor& weights, const Tensor& energies = {});

/// For a grid of blocks.
Tensor roundToNearest(const Tensor& weights, const Grid& grid);

Tensor dequantize(const Tensor& levels, const Grid& grid);

}  // namespace cpu
}  // namespace ql
