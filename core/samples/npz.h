#pragma once

#include "core/samples/npy.h"
#include "core/support/files.h"

namespace ql {

/// Whether the file's extension is .npz, .npy, .h5 or .hdf5.
bool holdsArrays(const Path& path);
bool isHdf5(const Path& path);

/// Opens the arrays of a .npz or .h5 file, or the one unnamed array of a .npy file. Only their headers are read.
std::vector<Array> openArrays(const Path& path);

/// Whether writeNpz() wrote the file. Such files are marked by the ZIP archive's comment.
bool isOwnNpz(const Path& path);

void writeNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays);

}  // namespace ql
