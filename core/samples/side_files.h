// The files that are published with a model.
#pragma once

#include <vector>

#include "core/model/model.h"
#include "core/support/files.h"

namespace ql {

/// The model's folder, and the one above it. A model that was made in memory has none.
std::vector<Path> sideFolders(const Path& model);

/// The folder's file of this name; empty if there is none.
Path fileIn(const Path& folder, std::string_view name);

/// The file of this name beside the model, or one folder up; empty if there is none.
Path sideFile(const Path& model, std::string_view name);

/// The whole numbers under the first of these JSON pointers that a side file has: one, a list's, or none.
std::vector<int64_t> configuredNumbers(const Model& model, std::string_view file,
                                       std::initializer_list<const char*> pointers);

/// By number, from config.json's `id2label`. Empty if it has none.
std::vector<std::string> classNamesOf(const Model& model);

}  // namespace ql
