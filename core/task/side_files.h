// Finds side files: the files that are published along with a model, such as config.json and tokenizer.json.
#pragma once

#include <vector>

#include "core/model/model.h"
#include "core/support/files.h"

namespace ql {

/// Returns the folders to search for side files: the model's own, and its parent. The result is empty for an empty
/// path, which a model that was made in memory has.
std::vector<Path> sideFolders(const Path& model);

/// Returns the path of the file `name` in `folder`, or an empty path if there is no such file.
Path fileIn(const Path& folder, std::string_view name);

/// Returns the path of the file `name` beside the model or one folder up, or an empty path if there is none.
Path sideFile(const Path& model, std::string_view name);

/// Reads integers from the model's side file `file`, as SideConfig::integers() does. The result is empty if the file is
/// missing.
std::vector<int64_t> configuredNumbers(const Model& model, std::string_view file,
                                       std::initializer_list<const char*> pointers);

/// Returns `id2label` of the model's config.json as a list by number, or nothing if there is no such entry.
std::optional<std::vector<std::string>> configuredClassNames(const Model& model);

/// The names of the model's classes, by number: those that the user has stated, or else `id2label` of its config.json,
/// or else those in the model's own file. The list is empty if there are none.
std::vector<std::string> classNamesOf(const Model& model);

}  // namespace ql
