// The right class of each sample.
#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// From an array, or from a text or CSV file. Rows that name a file are matched to `files`, if there is one for each
/// sample; others count in order.
std::vector<int64_t> readLabels(const Path& path, const std::vector<std::string>& files, const Progress& progress);

/// From the subfolder of `root` that holds each file. Empty unless every file is in one, and there are several.
std::vector<int64_t> labelsOfFolders(const Path& root, const std::vector<std::string>& files);

}  // namespace ql
