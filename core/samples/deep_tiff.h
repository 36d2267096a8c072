// 16-bit TIFF files. conda-forge builds GraphicsMagick for 8 bits, so these go to libtiff, which it is built on.
#pragma once

#include <string_view>

#include "kernels/tensor.h"

namespace ql {

/// The first page, as uint16 [height, width, 3 or 4]. Refuses samples that are not unsigned 16-bit grey or RGB.
Tensor decodeDeepTiff(std::string_view bytes, bool withAlpha);

}  // namespace ql
