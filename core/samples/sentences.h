// The text of each sample, from lines or from a table's columns.
#pragma once

#include "core/samples/samples.h"

namespace ql {

struct Sentences {
    size_t count = 0;
    std::function<std::vector<std::string>(size_t index)> read;  // one text, or a pair
    std::function<std::string(size_t index)> placeOf;
    Labels labels;
};

/// Blank lines, and rows without text, are left out.
Sentences sentencesOf(const Model& model, const SampleOptions& options, const Progress& progress);

/// Gives `take` all the text, in pieces, until it returns false. Each of a table's texts ends in a line break.
void readRunningText(const Model& model, const SampleOptions& options,
                     const std::function<bool(std::string_view)>& take, const Progress& progress);

}  // namespace ql
