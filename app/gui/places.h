// Where the window keeps files of its own.
#pragma once

#include <QString>

#include "core/deploy/runtime.h"

namespace ql {

/// Not the temporary folder, which is often in memory.
QString cacheFolder();

/// Copies the built-in sample's files to the cache, and returns their folder.
QString unpackSample();

/// As the user last chose it; empty for the usual one.
QString libraryOf(Runtime runtime);
void rememberLibrary(Runtime runtime, const QString& library);

/// The Python that runs the user's code, as the user last chose it; empty for the usual one.
QString chosenPython();
void rememberPython(const QString& python);

/// A source that is no file, such as `random`, stays as it is.
Path absolutePath(const QString& source);

}  // namespace ql
