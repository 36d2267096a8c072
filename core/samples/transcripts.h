// Reads the text that each sample should give: a clip's transcript, or a sentence's translation.
#pragma once

#include "core/samples/file_list.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// Returns one text for each of `count` samples. `files` lists one file for each sample, or is empty; rows that name a
/// file are matched to it, and other rows are taken in order. `column` is a title or a number counted from 1, or empty
/// to detect the column.
std::vector<std::string> readTranscripts(const Path& path, const std::string& column, size_t count,
                                         const FileList& files, const Progress& progress);

}  // namespace ql
