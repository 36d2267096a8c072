// Which samples to read, and how.
#pragma once

#include <map>
#include <optional>

#include "core/task/task.h"

namespace ql {

class ArraySupplier;

struct SampleOptions {
    Path source;                          // a file, a folder, `random`, `random:N`, or a code reference
    int64_t batch = 1;                    // samples per feed, if the model's batch size is dynamic
    int64_t limit = 0;                    // use only this many feeds, from the start; 0 for all
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for random samples
    /// The path of a label file. If empty, labels come from a table's label column, or from the files' subfolders.
    Path labels;
    Preparation preparation;
    std::string labelColumn;  // a column's title, or its number counted from 1; empty to detect it
    /// If positive, only this many samples are used. They are evenly spaced, and stratified by class.
    int64_t maxSamples = 0;
    /// Allows default settings for pictures or clips whose preprocessing cannot be determined, which is otherwise an
    /// error. This is only for looking at samples: nothing may be calibrated or measured on them.
    bool mayGuess = false;
    /// Allows `labelColumn` to be missing from these samples, since it may have been given for another set.
    bool mayLackLabels = false;
    Path moreSamples;  // a second source, read with the same settings and interleaved with the first
    /// Gives the samples of a source that is a code reference.
    std::shared_ptr<ArraySupplier> supplier;
    std::string python;  // that renders a chat template; empty for the usual one
    /// Whether the labels are texts, because the model's output goes on into a decoder.
    bool hasTextLabels = false;

    /// How many feeds from the start of the source are needed; 0 for all. A draw, and the check of a label file, need
    /// all.
    size_t feedsNeeded() const { return maxSamples > 0 || !labels.empty() ? 0 : limit; }
    bool operator==(const SampleOptions&) const = default;
};

/// Whether the source is `random` or `random:N`, which ask for generated noise and name no file.
inline bool isRandomSource(const Path& source) { return source == "random" || source.string().starts_with("random:"); }

}  // namespace ql
