#pragma once

#include "kernels/tensor.h"
#include "kernels/window.h"

namespace ql::cpu {

/// What a convolution multiplies at some of its output positions, which count through the batch: for each, a row of
/// [groups, taps, channels of a group], with zeros in the padding. x is float32.
Tensor gatherPatches(const Tensor& x, const Window& window, int64_t groups, const std::vector<int64_t>& positions);

}  // namespace ql::cpu
