// Where the window keeps files of its own.
#pragma once

#include <QString>

namespace ql {

/// Not the temporary folder, which is often in memory.
QString cacheFolder();

/// Copies the built-in sample's files to the cache, and returns their folder.
QString unpackSample();

/// A source that is no file, such as `random`, stays as it is.
std::string absolutePath(const QString& source);

}  // namespace ql
