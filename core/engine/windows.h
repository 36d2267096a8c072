// Reads strides, dilations and padding from a node's attributes.
#pragma once

#include "core/model/node.h"
#include "kernels/window.h"

namespace ql {

/// Returns the window of a convolution or a pool. `x` is the input's shape, [batch, channels, spatial axes...].
Window slidingWindow(const Node& node, const Shape& x, const Shape& kernel);

/// Returns the window of a ConvTranspose or MaxUnpool. Its padding crops the output, and may be negative.
Window transposedWindow(const Node& node, const Shape& x, const Shape& kernel);

}  // namespace ql
