#pragma once

#include "core/model/model.h"
#include "core/samples/labels.h"
#include "core/samples/options.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// One value for each of the model's inputs, in their order.
using Feed = std::vector<Tensor>;

enum class SampleKind : uint8_t { Arrays, Pictures, Sound, Text, Table };

/// A sample or an answer as a person would know it.
struct Exhibit {
    std::string words;
    Tensor picture;  // small 8-bit RGB: as the model gets it, or a clip's spectrogram
    std::vector<std::string> tokens;
};

/// Feeds for one model, read when asked for. One thread at a time may use them.
struct Samples {
    size_t count = 0;
    std::function<Feed(size_t index)> read;  // already checked against the model's inputs
    std::function<std::string(size_t index)> describe;
    bool isRandom = false;
    FileList files, moreFiles;  // the latter of SampleOptions::moreSamples
    SampleKind kind = SampleKind::Arrays;
    std::function<Labels(size_t index)> labelsOf;  // of the feed's samples; empty without labels
    bool hasSampleInEachRow = false;  // else the rows of a feed may be parts of one sample, such as its frames
    size_t spareRows = 0;             // samples at the end that fill no feed
    std::string source, labelFile;
    size_t available = 0;  // samples, or feeds of arrays, before any were drawn
    /// A name for one sample of a feed, and the sample itself. Empty for arrays.
    std::function<std::pair<std::string, Exhibit>(size_t index, size_t row)> show;
    std::function<std::string(std::span<const int64_t> tokens)> decode;  // empty but for text
    // The settings that were used: the options', or those that the model settled. Absent for other kinds of samples.
    std::optional<Preprocessing> preprocessing;
    std::optional<SoundSettings> sound;

    Labels labelsAt(size_t index) const { return labelsOf ? labelsOf(index) : Labels(); }
    /// Whether nothing settled how these pictures or clips are prepared. Only `SampleOptions::mayGuess` allows that.
    bool isGuessed() const {
        return preprocessing ? preprocessing->scalingIsOpen : kind == SampleKind::Sound && !sound;
    }
    /// At most so many feeds.
    Samples first(size_t feeds) const;
    /// These feeds alone.
    Samples only(std::vector<size_t> feeds) const;
    /// Without the feeds that are held out, and without labels.
    Samples withoutHoldout() const;
    /// Refuses an output that is one of the files, or the folder that holds one.
    void refuseOverwritingWith(const Path& output) const;
};

/// What this model would take the source for.
SampleKind kindOf(const Model& model, const std::string& source, const Progress& progress = {});

/// Reads the first feed too, so that samples which do not fit are refused at once.
Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress = {});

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
