#pragma once

#include "kernels/tensor.h"

namespace ql {

/// A rotary embedding in float32.
struct Rotation {
    Tensor cosines, sines;  // [positions, pairs]
    bool isInterleaved;

    /// Of [batch, heads, tokens, size], with a position for each token of each batch.
    Tensor apply(const Tensor& x, const Shape& positions) const;
};

}  // namespace ql
