#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql {

/// Whether a file starts as a JPEG, PNG, WebP, TIFF or BMP picture does. 32 bytes are enough to tell.
bool startsAsPicture(std::string_view bytes);

/// A JPEG, PNG, WebP, TIFF or BMP file, whatever its name says, as [height, width, 3 or 4]: RGB or RGBA, and upright by
/// its orientation tag. It is uint16 for a 16-bit PNG or TIFF, and else uint8. Colour profiles are ignored, as in
/// Pillow.
Tensor decodePicture(std::string_view bytes, bool withAlpha = false);

/// Of uint8 [height, width, 3], as the `data:` address of a PNG.
std::string pictureAddress(const Tensor& rgb);

/// Every Nth pixel of [height, width, channels], so that neither side exceeds `side`.
Tensor thumbnailOf(const Tensor& picture, int64_t side = 320);

}  // namespace ql
