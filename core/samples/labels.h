// The right class of each sample.
#pragma once

#include <vector>

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

struct Labels {
    std::vector<int64_t> classes;  // one for each sample
    /// How many names were numbered in sorted order to give them; 0 if they were numbers. Those are the model's own
    /// numbers only if it has exactly so many classes.
    int64_t names = 0;
    std::vector<std::string> sortedNames;  // those names; not kept for a single feed
};

/// The sentence for a model whose number of classes is another.
std::string ambiguousNames(int64_t names, int64_t classes);

/// Of so many cells, which are all numbers or all names. `placeOf` says where one is, for an error.
Labels labelsOfCells(size_t count, const std::function<std::string(size_t)>& cellAt,
                     const std::function<std::string(size_t)>& placeOf);

/// Of so many cells, which are taken for names even if they are numbers.
Labels labelsOfNames(size_t count, const std::function<std::string(size_t)>& cellAt);

/// If each label's name is one of the model's classes, in any letter case, gives it that class's number.
bool numberByClassNames(Labels& labels, const std::vector<std::string>& classNames, const Progress& progress);

/// From an array, or from a text or CSV file. Rows that name a file are matched to `files`, if there is one for each
/// sample. `column` is a title, a number from 1, or empty.
Labels readLabels(const Path& path, const std::string& column, const FileList& files,
                  const std::vector<std::string>& classNames, const Progress& progress);

/// From the subfolder of `root` that holds each file. Empty unless every file is in one, and there are several.
/// Folders that are all named in `classNames` take their numbers from it, even if their names are numbers.
Labels labelsOfFolders(const Path& root, const FileList& files, const std::vector<std::string>& classNames,
                       const Progress& progress);

}  // namespace ql
