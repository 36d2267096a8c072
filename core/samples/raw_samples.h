// Pictures, clips, lines and rows, before they are drawn and put into batches.
#pragma once

#include "core/samples/samples.h"

namespace ql {

struct RawSamples {
    size_t count = 0;
    int64_t fixedBatch = 0;  // 0 where the model leaves it open
    std::function<Feed(std::span<const size_t> samples)> feedOf;
    std::function<std::string(size_t sample)> describe;
    std::function<Exhibit(size_t sample)> show;
    FileList files;  // one for each sample, or one for all
    Labels labels;   // from a column of their own table
    std::function<std::string(std::span<const int64_t> tokens)> decode;
    std::optional<Preprocessing> preprocessing;  // as in Samples
    std::optional<SoundSettings> sound;
};

/// `wanted` of `count` samples, in their order. The classes get equal shares as far as their samples go, and each one's
/// are evenly spaced. `classes` may be empty.
std::vector<size_t> drawAcross(size_t count, const std::vector<int64_t>& classes, size_t wanted);

/// With the labels that the options name, or that the samples imply.
Samples inBatches(const Model& model, RawSamples raw, SampleKind kind, const SampleOptions& options,
                  const Progress& progress);

}  // namespace ql
