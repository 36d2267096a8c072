// Which samples to read, and how.
#pragma once

#include <map>
#include <optional>

#include "core/samples/preprocessing.h"

namespace ql {

/// How text becomes feeds.
struct TextSettings {
    std::string tokenizer;  // a tokenizer.json; empty for the one beside the model, or one folder up
    int64_t window = 0;     // the text is joined, and cut into feeds of so many tokens; 0 for a feed from each line
    std::vector<std::string> columns;  // of a table: one, or two for pairs, by title or number; none to find them
    int64_t maxTokens = 0;             // a longer sample is truncated; 0 for the model's and the tokenizer's limit

    bool operator==(const TextSettings&) const = default;
};

/// How a clip becomes a model's input.
struct SoundSettings {
    enum class Features : uint8_t { Auto, Waveform, LogMel };

    int64_t rate = 16000;  // in Hz
    Features features = Features::Auto;
    bool normalizes = false;  // each clip, to a mean of 0 and a variance of 1
    int64_t length = 0;       // in values at that rate, after padding or cutting; 0 for the model's
    int64_t fft = 400, hop = 160;
    int64_t mels = 0;  // 0 for the model's
    /// Where the model takes no attention mask, a clip is padded first, and normalized together with its padding.
    bool normalizesPadding = false;

    /// Refuses values that make no sense.
    void check() const;
    std::string describe() const;
    bool operator==(const SoundSettings&) const = default;
};

constexpr std::array<std::string_view, 3> kFeaturesNames{"auto", "waveform", "log-mel"};

struct SampleOptions {
    std::string source;                   // a file, a folder, `random` or `random:N`
    int64_t batch = 1;                    // samples in a feed, where the model leaves that open
    int64_t limit = 0;                    // only the first so many feeds; 0 for all
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for random samples
    std::string labels;                   // a file; without one, a table has its column, and files their subfolders
    std::optional<Preprocessing> preprocessing;  // without it, the model's side files or its answers decide
    std::string labelColumn;                     // a title or a number from 1; empty to find it
    TextSettings text;
    std::optional<SoundSettings> sound;  // without it, the model's side files decide
    int64_t maxSamples = 0;              // drawn evenly, and across the classes; 0 for all
    /// Pictures or clips whose preparation nothing settles are read with the usual settings, and not refused. This is
    /// only for looking at samples: nothing may be calibrated or measured on them.
    bool mayGuess = false;
    bool mayLackLabels = false;  // the label column may be meant for other samples
    std::string moreSamples;     // a second source, read with the same settings and spread among the first
};

/// Whether the source is `random` or `random:N`, and so no file.
inline bool namesNoise(std::string_view source) { return source == "random" || source.starts_with("random:"); }

}  // namespace ql
