// The right class of each sample.
#pragma once

#include <vector>

#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

struct Labels {
    std::vector<int64_t> classes;  // one for each sample
    /// How many names were numbered in sorted order to give them; 0 if they were numbers. Those are the model's own
    /// numbers only if it has exactly so many classes.
    int64_t names = 0;
};

/// The sentence for a model whose number of classes is another.
std::string ambiguousNames(int64_t names, int64_t classes);

/// From an array, or from a text or CSV file. Rows that name a file are matched to `files`, if there is one for each
/// sample. `column` is a title, a number from 1, or empty.
Labels readLabels(const Path& path, const std::string& column, const std::vector<std::string>& files,
                  const Progress& progress);

/// From the subfolder of `root` that holds each file. Empty unless every file is in one, and there are several.
Labels labelsOfFolders(const Path& root, const std::vector<std::string>& files);

}  // namespace ql
