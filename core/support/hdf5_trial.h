#pragma once

#include <set>

#include "core/support/files.h"
#include "core/support/isolation.h"

namespace ql::hdf5 {

/// Throws if the file would crash or hang the HDF5 library, as some damaged files do. The check reads everything but
/// the numeric data in the helper process. A file that has passed is not checked again until it changes.
void refuseIfFatal(const Path& path);
/// The task that reads through the file in the helper process.
extern const IsolatedTask kWalkFile;

/// Returns the names of the attributes of the file's root group, or none if the file is damaged or is not HDF5. The
/// helper process reads only those, so this is quick however many objects the file holds.
std::set<std::string> rootAttributesOf(const Path& path);
/// The task that lists them in the helper process.
extern const IsolatedTask kListRootAttributes;

}  // namespace ql::hdf5
