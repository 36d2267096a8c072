#include "core/samples/sound.h"

#include <sndfile.h>
#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/error.h"
#include "kernels/shape.h"

namespace ql {
namespace {

std::vector<float> resampled(const std::vector<float>& values, int64_t from, int64_t to) {
    if (from == to) return values;
    std::vector<float> result(ceilDiv(std::ssize(values) * to, from));
    const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
    const soxr_error_t problem =
        soxr_oneshot(static_cast<double>(from), static_cast<double>(to), 1, values.data(), values.size(), nullptr,
                     result.data(), result.size(), nullptr, nullptr, &quality, nullptr);
    if (problem != nullptr) invalid("the clip cannot be resampled: {}", problem);
    return result;
}

}  // namespace

std::vector<float> readSound(const Path& path, int64_t rate, int64_t most) {
    constexpr int64_t kLongestSeconds = 600;
    constexpr int64_t kFramesAtOnce = 4096;
    require(fileSize(path) > 0, "the file is empty");
    SF_INFO info{};
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(sf_open(path.c_str(), SFM_READ, &info), sf_close);
    if (!file) invalid("the clip cannot be decoded as WAV, FLAC, Ogg or MP3: {}", sf_strerror(nullptr));
    require(info.samplerate >= 1000 && info.samplerate <= 768'000,
            "the clip's sample rate of {} Hz is not from 1000 to 768000", info.samplerate);
    // Read one second more than is needed, so that the resampler's edge effects fall outside the part that is kept.
    const int64_t enough =
        most > 0 ? ceilDiv(most * info.samplerate, rate) + info.samplerate : kLongestSeconds * info.samplerate + 1;
    std::vector<float> values;
    std::vector<float> frames(kFramesAtOnce * info.channels);
    for (sf_count_t count = 1; count > 0 && std::ssize(values) < enough;) {
        count = sf_readf_float(file.get(), frames.data(), kFramesAtOnce);
        if (sf_error(file.get()) != SF_ERR_NO_ERROR) invalid("the clip is damaged: {}", sf_strerror(file.get()));
        for (auto frame = frames.begin(); frame < frames.begin() + count * info.channels; frame += info.channels)
            values.push_back(std::accumulate(frame, frame + info.channels, 0.0F) / static_cast<float>(info.channels));
    }
    require(!values.empty(), "the clip holds no sound");
    require(most > 0 || std::ssize(values) < enough, "the clip is longer than {} minutes; cut it into pieces",
            kLongestSeconds / 60);
    const bool knowsLength = (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && info.frames < SF_COUNT_MAX;
    require(!knowsLength || std::ssize(values) >= std::min<int64_t>(enough, info.frames),
            "the clip is damaged: it is cut short");
    require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
            "the clip holds values that are not finite");
    values = resampled(values, info.samplerate, rate);
    if (most > 0) values.resize(std::min<size_t>(values.size(), most));
    return values;
}

}  // namespace ql
