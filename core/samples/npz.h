#pragma once

#include "core/samples/npy.h"
#include "core/support/files.h"

namespace ql {

/// By the file's extension.
bool holdsArrays(const Path& path);
bool isHdf5(const Path& path);

/// The arrays of a .npz or .h5 file, or the one unnamed array of a .npy file. Nothing but their headers is read yet.
std::vector<Array> openArrays(const Path& path);

/// Whether writeNpz wrote the file, which it says in the archive's comment.
bool isOwnNpz(const Path& path);

void writeNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays);

}  // namespace ql
