// The text of each sample, from lines or from a table's columns.
#pragma once

#include "core/samples/samples.h"

namespace ql {

struct Sentences {
    size_t count = 0;
    std::function<std::vector<std::string>(size_t index)> read;  // one text, or a pair
    /// Returns a sample's position in its file, such as `line 7`.
    std::function<std::string(size_t index)> placeOf;
    Labels labels;
};

/// Opens the text file or table at `options.source`. Blank lines, and rows without text, are left out.
Sentences sentencesOf(const Model& model, const SampleOptions& options, const Progress& progress);

/// Passes all the text of `options.source` to `take`, in pieces, and stops early if `take` returns false. Each text
/// from a table is followed by a line break.
void readRunningText(const Model& model, const SampleOptions& options,
                     const std::function<bool(std::string_view)>& take, const Progress& progress);

}  // namespace ql
