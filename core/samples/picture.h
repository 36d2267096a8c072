#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql {

/// A JPEG or PNG file, whatever its name says, as [height, width, 3]: RGB, and upright by its EXIF orientation. It is
/// uint16 for a 16-bit PNG, and else uint8. Alpha is dropped and colour profiles are ignored, as in Pillow's
/// convert("RGB").
Tensor decodePicture(std::string_view bytes);

/// From the file's header alone.
bool hasSixteenBits(const Path& picture);

}  // namespace ql
