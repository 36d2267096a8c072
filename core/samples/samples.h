#pragma once

#include "core/model/model.h"
#include "core/samples/labels.h"
#include "core/samples/preprocessing.h"
#include "core/samples/text_settings.h"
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
    std::string labels;                   // a file; without one, pictures have their subfolders
    std::optional<Preprocessing> preprocessing;
    std::string labelColumn;  // a title or a number from 1; empty to find it
    TextSettings text;
};

/// Feeds for one model, read when asked for. One thread at a time may use them.
struct Samples {
    size_t count = 0;
    std::function<Feed(size_t index)> read;  // already checked against the model's inputs
    std::function<std::string(size_t index)> describe;
    bool isRandom = false;
    std::vector<std::string> files;
    bool arePictures = false;
    std::function<Labels(size_t index)> labelsOf;  // of the feed's samples; empty without labels
    size_t spareRows = 0;                          // samples at the end that fill no feed

    Labels labelsAt(size_t index) const { return labelsOf ? labelsOf(index) : Labels(); }
    /// At most so many feeds.
    Samples first(size_t feeds) const;
    /// Without the feeds that are held out, and without labels.
    Samples withoutHoldout() const;
    /// Refuses an output that is one of the files, or the folder that holds one.
    void refuseOverwritingWith(const Path& output) const;
};

/// Whether the source is `random` or `random:N`, and so no file.
inline bool namesNoise(std::string_view source) { return source == "random" || source.starts_with("random:"); }

/// Reads the first feed too, so that samples which do not fit are refused at once.
Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress = {});

/// The .npz and .npy files and the test_data_set_N folders directly in a folder, in natural order.
std::vector<std::string> feedFilesIn(const Path& folder);

/// How many feeds so many samples make. Where the batch size is fixed, a last short one is dropped, with a warning.
int64_t batchesOf(int64_t samples, int64_t batch, bool isFixed, const Progress& progress);

/// The same feeds for another model, whose inputs are matched by name, or else by position.
Samples samplesFor(const ModelPtr& other, const Model& model, Samples samples);

/// With this many feeds or more, a quarter can be spared to score on.
constexpr size_t kEnoughToHoldOut = 16;
/// Every fourth feed, but not in step with samples that alternate.
constexpr bool isHeldOut(size_t index) { return (index + index / 4) % 4 == 3; }

Key feedKey(const Feed& feed);

}  // namespace ql
