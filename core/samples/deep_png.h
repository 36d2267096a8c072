// Decodes 16-bit PNG files with libpng. The GraphicsMagick of conda-forge, which decodes other pictures and already
// depends on libpng, is built for only 8 bits per channel.
#pragma once

#include <string_view>

#include "kernels/tensor.h"

namespace ql {

/// Whether `bytes` start with the header of a PNG that has 16 bits per channel.
bool isDeepPng(std::string_view bytes);

/// Decodes a 16-bit PNG to uint16 [height, width, 3] as RGB, or with `withAlpha` to [height, width, 4] as RGBA.
Tensor decodeDeepPng(std::string_view bytes, bool withAlpha);

}  // namespace ql
