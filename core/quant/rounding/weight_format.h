#pragma once

#include "core/model/model.h"
#include "core/quant/recipe/recipe.h"
#include "kernels/grid.h"

namespace ql {

/// How one layer's weights become integers, by the recipe and its target.
struct WeightFormat {
    int64_t axis = -1;  // along which each index has a scale; -1 for a single scale
    int bits = 8;
    bool avoidsSaturation = false;  // see unsaturatingScales()
    bool isBalanced = false;        // see roundBalanced()

    int64_t block = 0;      // so many weights of a channel share a scale; 0 for all
    bool hasZeros = false;  // each block has a zero point

    int limit() const { return (1 << (bits - 1)) - 1; }
    /// Without its scales.
    Grid grid() const;
};

/// Of a product or an embedding, whose weights are folded. A table that is looked up has a row for each channel.
WeightFormat weightFormatOf(const Model& model, const Node& node, const Format& format, const Recipe& recipe,
                            bool isLookedUp);

}  // namespace ql
