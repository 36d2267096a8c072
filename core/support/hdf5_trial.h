#pragma once

#include "core/support/files.h"
#include "core/support/isolation.h"

namespace ql::hdf5 {

/// HDF5 crashes or loops for ever on some damaged files. This reads all of a file but its numbers in the helper
/// program, once, and refuses the file if that process dies.
void refuseIfFatal(const Path& path);
extern const IsolatedTask kWalkFile;

}  // namespace ql::hdf5
