// The files that are published with a model.
#pragma once

#include <vector>

#include "core/model/model.h"
#include "core/support/files.h"

namespace ql {

/// The file of this name beside the model, or one folder up; empty if there is none.
Path sideFile(const Path& model, std::string_view name);

/// The text of a JSON side file. Refuses one that is too large or too deeply nested.
std::string readSideFile(const Path& path);

/// The whole numbers under the first of these JSON pointers that a side file has: one, a list's, or none.
std::vector<int64_t> configuredNumbers(const Model& model, std::string_view file,
                                       std::initializer_list<const char*> pointers);

/// By number, from config.json's `id2label`. Empty if it has none, or cannot be read.
std::vector<std::string> classNamesOf(const Model& model);

}  // namespace ql
