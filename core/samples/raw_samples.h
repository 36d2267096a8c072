// Individual samples (pictures, clips, lines of text or table rows), before a subset is drawn and batched.
#pragma once

#include "core/samples/samples.h"

namespace ql {

struct RawSamples {
    size_t count = 0;
    int64_t fixedBatch = 0;  // the model's batch size; 0 if it is dynamic
    /// Reads the samples with these indices, and makes one batch of them.
    std::function<Feed(std::span<const size_t> samples)> feedOf;
    std::function<std::string(size_t sample)> describe;
    std::function<SampleView(size_t sample)> show;
    FileList files;  // one file for each sample, or a single file that holds them all
    Labels labels;   // from a column of the samples' own table; else empty
    std::function<std::string(std::span<const int64_t> tokens)> decode;
    std::optional<Preprocessing> preprocessing;  // as in Samples
    std::optional<SoundSettings> sound;
    std::optional<Provenance> provenance;  // of those settings, if they were found and not given
    int64_t maxTokens = 0;                 // the length that text is truncated to; 0 if there is no limit
    /// Like feedOf(), for the annotations. Null if there are none.
    std::function<Annotations(std::span<const size_t> samples)> annotate;
};

/// Stratified sampling: chooses `wanted` of `count` samples, and returns their indices in increasing order. Each class
/// gets an equal share, as far as it has enough samples, and the samples of a class are evenly spaced. `classes` holds
/// each sample's class, or is empty to treat them all as one class.
std::vector<size_t> drawStratified(size_t count, const std::vector<int64_t>& classes, size_t wanted);

/// Draws `options.maxSamples` samples, if that is set, and groups the samples into feeds. The labels come from the
/// options' label file, or else from the samples' subfolders or table.
Samples batchSamples(const Model& model, RawSamples raw, SampleKind kind, const SampleOptions& options,
                     const Progress& progress);

}  // namespace ql
