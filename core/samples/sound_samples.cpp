#include "core/samples/sound_samples.h"

#include <cmath>
#include <numeric>

#include "core/samples/log_mel.h"
#include "core/samples/sound.h"
#include "core/task/preprocessor.h"
#include "core/task/roles.h"
#include "kernels/movement.h"

namespace ql {
namespace {

using Features = SoundSettings::Features;

/// How clips fill the model's inputs.
struct SoundInput {
    SoundSettings settings;  // resolved against the model; `length` stays 0 if the input's length is dynamic
    size_t values = 0;       // the index of the input that takes the waveform or the features
    std::optional<size_t> mask;
    Shape sizes;  // the declared shape of the input `values`; negative where dynamic
};

SoundInput soundInputOf(const Model& model, const SoundSettings& given) {
    given.check();
    const std::vector<TensorId> inputs = model.inputs();
    SoundInput made{.settings = given, .mask = Roles(model).find(Role::Mask)};
    require(!inputs.empty() && inputs.size() == (made.mask ? 2 : 1), "the model has no input for sound");
    made.values = made.mask == 0 ? 1 : 0;
    const Value& input = model[inputs[made.values]];
    const auto refuse = [&](const std::string& why) {
        invalid("input '{}' takes {}{}", input.name, input.type.describe(), why);
    };
    SoundSettings& settings = made.settings;
    Shape& sizes = made.sizes =
        input.type.dims ? input.type.sizes() : Shape(settings.features == Features::LogMel ? 3 : 2, -1);
    if (!isFloat(input.type.element) || sizes.empty() || sizes.size() > 3) refuse(", which is not sound");
    const bool hasBands = sizes.size() == 3 && sizes[1] != 1;
    if (settings.features == Features::Auto && hasBands && sizes[1] != 80 && sizes[1] != 128)
        refuse(", which is neither a waveform nor Whisper's features; give --preprocessor or --features");
    if (settings.features == Features::Auto) settings.features = hasBands ? Features::LogMel : Features::Waveform;
    const bool isMel = settings.features == Features::LogMel;
    if (isMel ? !hasBands : hasBands && sizes[1] > 0)
        refuse(formatted(", but the clips would be {}", isMel ? "[batch, mels, frames]" : "waveforms"));
    if (isMel && settings.mels == 0) settings.mels = sizes[1] > 0 ? sizes[1] : 80;
    const int64_t step = isMel ? settings.hop : 1;
    if (settings.length == 0 && sizes.back() > 0) settings.length = sizes.back() * step;
    if ((isMel && sizes[1] > 0 && sizes[1] != settings.mels) ||
        (sizes.back() > 0 && sizes.back() != settings.length / step))
        refuse(formatted(", but the clips would be {}", settings.describe()));
    settings.check();
    return made;
}

void normalize(std::vector<float>& clip) {
    const auto count = static_cast<double>(clip.size());
    const double mean = std::accumulate(clip.begin(), clip.end(), 0.0) / count;
    const double variance =
        std::accumulate(clip.begin(), clip.end(), 0.0,
                        [&](double sum, float value) { return sum + (value - mean) * (value - mean); }) /
        count;
    for (float& value : clip) value = static_cast<float>((value - mean) / std::sqrt(variance + 1e-7));
}

/// Whether the input is [batch, 80 or 128 mel bands, 3000 frames]. Only Whisper has that shape, and every size of
/// Whisper uses the default sound settings.
bool isShapedAsWhisper(const Shape& sizes) {
    return sizes.size() == 3 && (sizes[1] == 80 || sizes[1] == 128) && sizes[2] == 3000;
}

Feed feedOf(const SoundInput& input, std::vector<std::vector<float>> clips) {
    const SoundSettings& settings = input.settings;
    const bool isMel = settings.features == Features::LogMel;
    const int64_t step = isMel ? settings.hop : 1;
    int64_t length = settings.length;
    for (const std::vector<float>& clip : clips) length = std::max(length, std::ssize(clip));
    std::vector<Tensor> rows;
    Shape mask;
    for (std::vector<float>& clip : clips) {
        require(input.mask || settings.length > 0 || std::ssize(clip) == length,
                "the clips of one batch differ in length, and the model takes no attention mask; use a batch of 1");
        for (int64_t i = 0; input.mask && i < length / step; ++i) mask.push_back(i * step < std::ssize(clip) ? 1 : 0);
        const bool countsPadding = settings.normalizesPadding && !input.mask;
        if (countsPadding) clip.resize(length);
        if (settings.normalizes) normalize(clip);
        clip.resize(length);
        rows.push_back(isMel ? logMel(clip, settings)
                             : Tensor::of(clip, input.sizes.size() == 3 ? Shape{1, length} : Shape{length}));
    }
    Feed feed(input.mask ? 2 : 1);
    feed[input.values] = input.sizes.size() > 1 ? stack(rows, 0) : rows.front();
    if (input.mask) feed[*input.mask] = Tensor::of(mask, {std::ssize(clips), length / step});
    return feed;
}

}  // namespace

SampleView spectrogramOf(std::vector<float> clip, SoundSettings settings) {
    constexpr int64_t kWidth = 200;
    const double seconds = static_cast<double>(clip.size()) / static_cast<double>(settings.rate);
    settings.mels = settings.mels > 0 ? settings.mels : 80;
    clip.resize(std::max<size_t>(clip.size(), settings.fft));
    const Tensor features = logMel(clip, settings);
    const float top = std::ranges::max(features.span<const float>());
    const Tensor picture(DType::UInt8, {settings.mels, kWidth, 3});
    for (int64_t i = 0; i < picture.size(); ++i) {
        const int64_t frame = i / 3 % kWidth * features.dim(1) / kWidth;
        const float level =
            1 + (features.data<float>()[(settings.mels - 1 - i / 3 / kWidth) * features.dim(1) + frame] - top) / 2;
        picture.data<uint8_t>()[i] =
            static_cast<uint8_t>(255 * std::clamp(2.2F * level - 0.6F * static_cast<float>(i % 3), 0.0F, 1.0F));
    }
    return {formatted("{:.1f} s", seconds), picture};
}

RawSamples soundSamples(const Model& model, const FileList& files, const SampleOptions& options,
                        const Progress& progress) {
    const Preparation chosen =
        options.preparation.sound ? options.preparation : followPreprocessorOf(model.path, Medium::Sound, progress);
    const std::optional<SoundSettings>& given = chosen.sound;
    const SoundInput input = soundInputOf(model, given.value_or(SoundSettings()));
    require(given || options.mayGuess || isShapedAsWhisper(input.sizes),
            "no preprocessor_config.json says how the model hears; give --preprocessor, or the --sample-rate that it "
            "was trained at");
    if (!given)
        progress.warn(formatted("no preprocessor_config.json says how the model hears, so the clips are taken as {}",
                                input.settings.describe()));
    const auto clipOf = [settings = input.settings](const std::string& file) {
        return readSound(file, settings.rate, settings.length);
    };
    const auto read = [=](std::span<const size_t> samples) {
        std::vector<std::vector<float>> clips;
        for (const size_t sample : samples) {
            const auto decode = [&] { return clipOf(files[sample]); };
            clips.push_back(clips.empty() ? decode() : concerning(files[sample], decode));
        }
        return feedOf(input, std::move(clips));
    };
    return {.count = files.size(),
            .fixedBatch = input.sizes.size() == 1 ? 1 : std::max<int64_t>(input.sizes[0], 0),
            .feedOf = read,
            .describe = [files](size_t sample) { return files[sample]; },
            .show = [=](size_t sample) { return spectrogramOf(clipOf(files[sample]), input.settings); },
            .files = files,
            .sound = given,
            .provenance = chosen.provenance};
}

}  // namespace ql
