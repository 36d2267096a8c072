#include "core/task/sound_settings.h"

#include "core/support/choices.h"

namespace ql {

void SoundSettings::check() const {
    require(rate >= 1000 && rate <= 384'000, "the sample rate must be from 1000 to 384000 Hz");
    require(length >= 0 && length <= 600 * rate, "a clip's length must be at most 10 minutes");
    require(fft >= 16 && fft <= 8192 && hop >= 16 && hop <= fft,
            "the FFT's size must be from 16 to 8192, and the hop from 16 to that");
    require(mels >= 0 && mels <= 512, "there can be at most 512 mel bands");
}

std::string SoundSettings::describe() const {
    return formatted(
        "{} Hz{}{}{}{}", rate, features == Features::Auto ? "" : formatted(", {}", nameIn(kFeaturesNames, features)),
        features == Features::LogMel && mels > 0 ? formatted(" of {} bands", mels) : "",
        normalizes ? ", normalised" : "",
        length > 0 ? formatted(", padded or cut to {:g} s", static_cast<double>(length) / static_cast<double>(rate))
                   : "");
}

}  // namespace ql
