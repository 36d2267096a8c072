// Reads strides, dilations and padding from a node's attributes.
#pragma once

#include "core/model/node.h"
#include "kernels/window.h"

namespace ql {

/// For a convolution or a pool over `x`, which is [batch, channels, input...].
Window slidingWindow(const Node& node, const Shape& x, const Shape& kernel);

/// For a transposed convolution. Its padding crops the output, and may be negative.
Window spreadingWindow(const Node& node, const Shape& x, const Shape& kernel);

}  // namespace ql
