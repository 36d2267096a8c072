// Which samples to read, and how.
#pragma once

#include <map>
#include <optional>

#include "core/samples/preprocessing.h"

namespace ql {

/// How text becomes feeds.
struct TextSettings {
    /// The path of a tokenizer.json. If empty, the file is looked for beside the model, and one folder up.
    std::string tokenizer;
    /// If positive, all text is joined and cut into samples of this many tokens. If 0, each line or row is a sample.
    int64_t window = 0;
    /// The table's text column, or two columns for sentence pairs, by title or number. If empty, one is detected.
    std::vector<std::string> columns;
    /// Longer samples are truncated to this many tokens. If 0, the limit of the model and its tokenizer applies.
    int64_t maxTokens = 0;

    bool operator==(const TextSettings&) const = default;
};

/// How a sound clip becomes a model's input.
struct SoundSettings {
    enum class Features : uint8_t { Auto, Waveform, LogMel };

    int64_t rate = 16000;  // the sample rate, in Hz
    Features features = Features::Auto;
    bool normalizes = false;  // whether to scale each clip to a mean of 0 and a variance of 1
    /// The length to which a clip is padded or cut, in audio samples at `rate`. If 0, the model's input gives it.
    int64_t length = 0;
    int64_t fft = 400, hop = 160;
    int64_t mels = 0;  // the number of mel bands; 0 to take it from the model's input
    /// If set, and the model takes no attention mask, a clip is padded first and then normalized with its padding.
    bool normalizesPadding = false;

    /// Throws if a setting is out of range.
    void check() const;
    std::string describe() const;
    bool operator==(const SoundSettings&) const = default;
};

constexpr std::array<std::string_view, 3> kFeaturesNames{"auto", "waveform", "log-mel"};

struct SampleOptions {
    std::string source;                   // a file, a folder, `random` or `random:N`
    int64_t batch = 1;                    // samples per feed, if the model's batch size is dynamic
    int64_t limit = 0;                    // use only this many feeds, from the start; 0 for all
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for random samples
    /// The path of a label file. If empty, labels come from a table's label column, or from the files' subfolders.
    std::string labels;
    /// How pictures are prepared. If absent, the model's side files decide, or else a trial of the presets.
    std::optional<Preprocessing> preprocessing;
    std::string labelColumn;  // a column's title, or its number counted from 1; empty to detect it
    TextSettings text;
    std::optional<SoundSettings> sound;  // if absent, the model's side files decide
    /// If positive, only this many samples are used. They are evenly spaced, and stratified by class.
    int64_t maxSamples = 0;
    /// Allows default settings for pictures or clips whose preprocessing cannot be determined, which is otherwise an
    /// error. This is only for looking at samples: nothing may be calibrated or measured on them.
    bool mayGuess = false;
    /// Allows `labelColumn` to be missing from these samples, since it may have been given for another set.
    bool mayLackLabels = false;
    std::string moreSamples;  // a second source, read with the same settings and interleaved with the first
};

/// Whether the source is `random` or `random:N`, which ask for generated noise and name no file.
inline bool namesNoise(std::string_view source) { return source == "random" || source.starts_with("random:"); }

}  // namespace ql
