// 16-bit PNG files. conda-forge builds GraphicsMagick for 8 bits, so these go to libpng, which it is built on.
#pragma once

#include <string_view>

#include "kernels/tensor.h"

namespace ql {

/// Reads only the header.
bool isDeepPng(std::string_view bytes);

/// As uint16 [height, width, 3 or 4].
Tensor decodeDeepPng(std::string_view bytes, bool withAlpha);

}  // namespace ql
