// Reads the ground-truth class of each sample.
#pragma once

#include <vector>

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"
#include "core/task/annotations.h"
#include "kernels/tensor.h"

namespace ql {

struct Labels {
    std::vector<int64_t> classes;  // one for each sample
    /// If the labels were class names, and were numbered in sorted order, this is the number of distinct names; else 0.
    /// Such numbers can match the model's class indices only if the model has exactly this many classes.
    int64_t names = 0;
    std::vector<std::string> sortedNames;  // the class names in that order; left empty in the labels of one feed
    Annotations annotations;               // filled in only by Samples::labelsAt()
};

/// Returns the message for labels whose number of distinct names differs from the model's number of classes.
std::string ambiguousNames(int64_t names, int64_t classes);

/// Parses `count` cells as labels. The cells must be all class numbers or all class names; names are numbered in sorted
/// order. `placeOf` describes a cell's position for error messages, and may be empty.
Labels labelsOfCells(size_t count, const std::function<std::string(size_t)>& cellAt,
                     const std::function<std::string(size_t)>& placeOf);

/// Some models name their classes by numbers, such as ratings of 1 to 5 stars, or -1 and 1. If every cell is a number
/// that is one of `classNames`, this returns the positions of those names.
std::optional<Labels> labelsByNumericNames(size_t count, const std::function<std::string(size_t)>& cellAt,
                                           const std::vector<std::string>& classNames, const Progress& progress);

/// Returns the form in which class names are compared: in lower case, and with a space for each underscore.
std::string plainClassName(std::string name);

/// Renumbers `labels` by the position of their names in `classNames`, and returns true.
/// Returns false, and changes nothing, unless every name matches exactly one class.
bool numberByClassNames(Labels& labels, const std::vector<std::string>& classNames, const Progress& progress);

/// Returns, for each file, the index of the row that names it. A row matches a trailing part of the file's path, with
/// or without the extension, and the longest match wins.
std::vector<size_t> rowsOfFiles(const std::vector<std::string>& names, const FileList& files);

/// Reads an array that has one class number, or one one-hot row, for each sample.
Labels labelsOfTensor(Tensor values);

/// Reads labels from a file of arrays, or from a text or CSV file. `files` lists one file for each sample, or is empty;
/// rows that name a file are matched to it. `column` is an array's name, a column's title or its number counted from 1,
/// or empty to detect the labels. Class names take their numbers from `classNames` if it has them all.
Labels readLabels(const Path& path, const std::string& column, const FileList& files,
                  const std::vector<std::string>& classNames, const Progress& progress);

/// Labels each file by the subfolder of `root` that holds it. The result is empty unless every file is in a subfolder,
/// and there are at least two of those. If `classNames` has the name of every subfolder, it gives the class numbers,
/// even where the names are themselves numbers.
Labels labelsOfFolders(const Path& root, const FileList& files, const std::vector<std::string>& classNames,
                       const Progress& progress);

}  // namespace ql
