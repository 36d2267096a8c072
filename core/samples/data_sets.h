#pragma once

#include "core/samples/npy.h"
#include "core/support/files.h"

namespace ql {

/// An HDF5 file's datasets, each named by its path without the first slash.
std::vector<Array> openDataSets(const Path& path);

}  // namespace ql
