#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql {

/// A JPEG or PNG file, whatever its name says, as uint8 [height, width, 3]: RGB, and upright by its EXIF orientation.
/// Alpha is dropped and colour profiles are ignored, as in Pillow's convert("RGB").
Tensor decodePicture(std::string_view bytes);

}  // namespace ql
