#pragma once

#include "core/model/model.h"
#include "core/samples/labels.h"
#include "core/samples/npy.h"
#include "core/samples/options.h"
#include "core/samples/sample_view.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

enum class SampleKind : uint8_t { Arrays, Pictures, Sound, Text, Table };

/// A set of feeds for one model, which are read on demand. Only one thread at a time may use the set.
struct Samples {
    size_t count = 0;
    std::function<Feed(size_t index)> read;  // returns a feed that is checked against the model's inputs
    std::function<std::string(size_t index)> describe;
    bool isRandom = false;
    bool isOwnText = false;     // the model wrote the samples itself
    FileList files, moreFiles;  // `moreFiles` are those of SampleOptions::moreSamples
    SampleKind kind = SampleKind::Arrays;
    std::function<Labels(size_t index)> labelsOf;  // the labels of one feed's samples; null without labels
    /// Whether each row of a batch is an independent sample. If not, the rows may be parts of one, such as its frames.
    bool hasSampleInEachRow = false;
    size_t droppedRows = 0;  // samples at the end that were dropped, since they do not fill a fixed-size batch
    Path source, labelFile;
    size_t available = 0;  // how many samples (for arrays, feeds) there were before a subset was drawn
    /// Returns the name of one sample of a feed, and the sample in a form that can be shown. Null for arrays.
    std::function<std::pair<std::string, SampleView>(size_t index, size_t row)> show;
    std::function<std::string(std::span<const int64_t> tokens)> decode;  // null unless the samples are text
    // The settings that were used, whether they came from the options or were found from the model. Each is absent for
    // other kinds of samples.
    std::optional<Preprocessing> preprocessing;
    std::optional<SoundSettings> sound;
    std::optional<Provenance> provenance;  // of those settings, if they were found and not given
    int64_t maxTokens = 0;                 // the length that text is truncated to; 0 if there is no limit
    /// A feed's number in its source, counted before any subset was drawn. Null if that is the feed's own index.
    std::function<size_t(size_t index)> numberOf;
    /// The arrays that came with a feed and that no input takes, such as its labels. Null unless the samples are
    /// arrays.
    std::function<std::vector<Array>(size_t index)> extrasOf;

    /// The replies, transcripts or boxes of one feed's samples. Null if there are none.
    std::function<Annotations(size_t index)> annotationsOf;

    /// If the feeds are steps of a decoder, these are the encoder's samples that they come from. Else it is null.
    std::shared_ptr<const Samples> sources;

    /// Set if the feeds are the consecutive steps of a model with a memory. A run then keeps states of its own.
    std::shared_ptr<const struct Stream> stream;

    size_t numberAt(size_t index) const { return numberOf ? numberOf(index) : index; }
    /// Returns all that is known about a feed's samples: their classes, and their annotations.
    Labels labelsAt(size_t index) const;
    /// Whether the preprocessing of these pictures or clips is only a default, because nothing specified it. This needs
    /// `SampleOptions::mayGuess`, except for a sound model whose input has Whisper's shape.
    bool isGuessed() const {
        return preprocessing ? preprocessing->scalingIsOpen : kind == SampleKind::Sound && !sound;
    }
    /// Returns the first `feeds` feeds, or all of them if there are fewer.
    Samples first(size_t feeds) const;
    /// Returns only the feeds with these indices, renumbered from 0 in the given order.
    Samples only(std::vector<size_t> feeds) const;
    /// Returns the feeds for which isHeldOut() is false, without their labels.
    Samples withoutHoldout() const;
    /// Throws if `output` is one of the sample or label files, or a folder that directly holds one of them.
    void refuseOverwritingWith(const Path& output) const;
};

/// Returns the kind of samples that openSamples() would read from `source` for this model.
SampleKind kindOf(const Model& model, const Path& source, const Progress& progress = {});

/// Opens the samples that the options describe. The first feed is read at once, so that samples which do not fit the
/// model fail early.
Samples openSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress = {});

/// Returns the number of feeds that `samples` samples make at `batch` samples each. If the model's batch size is fixed,
/// an incomplete last batch is dropped with a warning.
int64_t batchCount(int64_t samples, int64_t batch, bool isFixed, const Progress& progress);

/// Adapts a feed of `model` to the inputs of `other`. Inputs are matched by name, or else by position.
Feed feedFor(const Model& other, const Model& model, const Feed& feed);
/// Does the same for each feed of the samples.
Samples samplesFor(const ModelPtr& other, const ModelPtr& model, Samples samples);

/// The smallest number of feeds from which a quarter can be held out of calibration and used for scoring.
constexpr size_t kEnoughToHoldOut = 16;
/// Whether a feed belongs to the held-out quarter. One feed in each group of four does. Its position in the group
/// rotates, so that samples whose classes alternate are held out evenly.
constexpr bool isHeldOut(size_t index) { return (index + index / 4) % 4 == 3; }

/// Hashes the contents of a feed.
Key feedKey(const Feed& feed);

}  // namespace ql
