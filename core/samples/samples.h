#pragma once

#include "core/model/model.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// One value for each of the model's inputs, in their order.
using Feed = std::vector<Tensor>;

struct SampleOptions {
    std::string source;                   // a file, a folder, `random` or `random:N`
    int64_t batch = 1;                    // samples in a feed, where the model leaves that open
    int64_t limit = 0;                    // only so many feeds; 0 for all
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for random samples
};

/// Feeds for one model, read when asked for. One thread at a time may use them.
struct Samples {
    size_t count = 0;
    std::function<Feed(size_t index)> read;  // already checked against the model's inputs
    std::function<std::string(size_t index)> describe;
    bool isRandom = false;
    std::vector<std::string> files;

    /// Refuses an output that is one of the files, or the folder that holds one.
    void refuseOverwritingWith(const Path& output) const;
};

/// Reads the first feed too, so that samples which do not fit are refused at once.
Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress = {});

Key feedKey(const Feed& feed);

}  // namespace ql
