// Decodes 16-bit TIFF files with libtiff. The GraphicsMagick of conda-forge, which decodes other pictures and already
// depends on libtiff, is built for only 8 bits per channel.
#pragma once

#include <string_view>

#include "kernels/tensor.h"

namespace ql {

/// Decodes the first page of a TIFF to uint16 [height, width, 3] as RGB, or with `withAlpha` to [height, width, 4] as
/// RGBA. Throws unless the pixels are unsigned 16-bit grey or RGB.
Tensor decodeDeepTiff(std::string_view bytes, bool withAlpha);

}  // namespace ql
