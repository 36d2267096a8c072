#pragma once

#include "core/quant/scheme/recipe.h"

namespace ql {

/// How one layer's weights become integers, by the recipe and its target.
struct WeightFormat {
    int64_t axis = -1;  // along which each index has a scale; -1 for a single scale
    int bits = 8;
    bool avoidsSaturation = false;  // see unsaturatingScales()
    bool isBalanced = false;        // see roundBalanced()

    int limit() const { return (1 << (bits - 1)) - 1; }
};

WeightFormat weightFormatOf(const Node& product, const Shape& weights, const Recipe& recipe);

}  // namespace ql
