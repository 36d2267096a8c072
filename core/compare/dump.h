#pragma once
// Reads the activations that another runtime, or PyTorch, has written.

#include "core/samples/npy.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// The tensors of one run of the other program.
struct DumpedRun {
    std::string name;
    /// Lists the tensors, whose values are then read on demand. Only the thread that owns HDF5 may call it.
    std::function<std::vector<Array>()> open;
};

/// Whether the path is a dump by its kind: a .npz file, an HDF5 file that is no capture, Polygraphy's JSON, or a
/// folder that holds no model.
bool isDump(const Path& path);

/// A file is one run, except that Polygraphy's has one for each iteration. A folder has a run for each such file, or
/// for each subfolder of .npy files, in the order of their names. A folder of .npy files is one run.
std::vector<DumpedRun> openDump(const Path& path, const Progress& progress = {});

}  // namespace ql
