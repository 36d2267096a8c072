#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace ql {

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

}  // namespace ql
