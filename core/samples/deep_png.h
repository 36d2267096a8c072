// 16-bit PNG files. conda-forge builds GraphicsMagick for 8 bits, so these go to libpng, which it is built on.
#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql {

/// Both read only the header.
bool isDeepPng(std::string_view bytes);
bool hasSixteenBits(const Path& picture);

/// As uint16 [height, width, 3 or 4].
Tensor decodeDeepPng(std::string_view bytes, bool withAlpha);

}  // namespace ql
