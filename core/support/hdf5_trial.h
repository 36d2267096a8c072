#pragma once

#include "core/support/files.h"
#include "core/support/isolation.h"

namespace ql::hdf5 {

/// Throws if the file would crash or hang the HDF5 library, as some damaged files do. The check reads everything but
/// the numeric data in the helper process. A file that has passed is not checked again until it changes.
void refuseIfFatal(const Path& path);
/// The task that reads through the file in the helper process.
extern const IsolatedTask kWalkFile;

}  // namespace ql::hdf5
