#pragma once

#include "core/samples/npy.h"
#include "core/support/files.h"

namespace ql {

/// Lists the datasets of an HDF5 file, including those in groups, without reading their values. Each array is named by
/// its dataset's path, less the leading slash.
std::vector<Array> openDataSets(const Path& path);

}  // namespace ql
