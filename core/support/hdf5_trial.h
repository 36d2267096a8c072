#pragma once

#include "core/support/files.h"

namespace ql::hdf5 {

/// HDF5 crashes or loops for ever on some damaged files. This reads all of a file but its numbers in a process apart,
/// once, and refuses the file if that process dies.
void refuseIfFatal(const Path& path);

}  // namespace ql::hdf5
