#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql {

/// Whether a file starts as a JPEG, PNG, WebP, TIFF or BMP picture does. 32 bytes are enough to tell.
bool startsAsPicture(std::string_view bytes);

/// Decodes a JPEG, PNG, WebP, TIFF or BMP file to [height, width, 3] as RGB, or with `withAlpha` to [height, width, 4]
/// as RGBA. The picture is turned upright by its orientation tag. The result is uint16 for a 16-bit PNG or TIFF, and
/// uint8 otherwise. Colour profiles are ignored, as in Pillow.
Tensor decodePicture(std::string_view bytes, bool withAlpha = false);

/// Encodes uint8 [height, width, 3] pixels as a PNG, and returns it as a `data:` URL.
std::string pictureAddress(const Tensor& rgb);

/// Shrinks a [height, width, channels] picture by keeping every Nth pixel, so that neither side exceeds `side`.
Tensor thumbnailOf(const Tensor& picture, int64_t side = 320);

}  // namespace ql
