#pragma once

#include "core/model/model.h"
#include "core/quant/recipe/recipe.h"
#include "kernels/grid.h"

namespace ql {

/// How one layer's weights are quantized, as the recipe and its target determine.
struct WeightFormat {
    int64_t axis = -1;  // the axis with one scale for each index; -1 for a single scale
    int bits = 8;
    bool avoidsSaturation = false;  // see unsaturatingScales()
    bool isBalanced = false;        // see roundBalanced()

    int64_t block = 0;      // how many weights of a channel share a scale; 0 for the whole channel
    bool hasZeros = false;  // each block has a zero point

    /// The greatest level of symmetric quantization, such as 127 for 8 bits.
    int limit() const { return (1 << (bits - 1)) - 1; }
    /// Returns the grid of levels for this format. The caller fills in its scales and zero points.
    Grid grid() const;
};

/// Returns the weight format of a Conv, MatMul, Gemm or embedding, whose weights must already be folded to an
/// initializer. `isLookedUp` says that a Gather reads the weights as an embedding table, with a row for each channel.
WeightFormat weightFormatOf(const Model& model, const Node& node, const Format& format, const Recipe& recipe,
                            bool isLookedUp);

}  // namespace ql
