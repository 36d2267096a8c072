#include "core/metrics/sound_distance.h"

#include <cmath>

#include "core/samples/log_mel.h"
#include "core/support/names.h"
#include "kernels/movement.h"
#include "kernels/statistics.h"

namespace ql {
namespace {

constexpr int64_t kBands = 80;
constexpr int64_t kFrame = 1024;

/// Returns a clip's mel spectrogram as [frames, bands], in dB. The clip's sample rate is not known, so the bands reach
/// up to the Nyquist frequency, whatever that is.
Tensor levelsOf(std::vector<float> clip) {
    clip.resize(std::max<size_t>(clip.size(), kFrame));
    // logMel() floors the levels at 80 dB below the loudest.
    const Tensor levels = transpose(logMel(clip, {.fft = kFrame, .hop = kFrame / 4, .mels = kBands}), {1, 0}).plain();
    for (float& level : levels.span<float>()) level = 40 * (level - 1);
    return levels;
}

double meanDifference(const float* a, const float* b) {
    float sum = 0;
    for (int64_t band = 0; band < kBands; ++band) sum += std::abs(a[band] - b[band]);
    return sum / kBands;
}

/// Aligns two spectrograms by dynamic time warping, within a band around the diagonal. Returns, for each frame of
/// `reference`, the index of the frame of `other` that it is paired with.
Shape align(const Tensor& reference, const Tensor& other) {
    constexpr int64_t kReach = 48;
    const int64_t rows = reference.dim(0);
    const int64_t columns = other.dim(0);
    const int64_t reach = kReach + std::max(columns / rows, std::min<int64_t>(std::abs(rows - columns), 4 * kReach));
    const int64_t width = 2 * reach + 1;
    const auto firstOf = [&](int64_t row) { return (row + 1) * columns / rows - 1 - reach; };
    std::vector<double> costs(rows * width, HUGE_VAL);
    const auto costAt = [&](int64_t row, int64_t column) {
        if (row < 0 || column < 0) return row == column ? 0.0 : HUGE_VAL;
        const int64_t at = column - firstOf(row);
        return at >= 0 && at < width ? costs[row * width + at] : HUGE_VAL;
    };
    const auto before = [&](int64_t row, int64_t column) {
        return std::ranges::min(
            std::array{std::pair(row - 1, column - 1), std::pair(row - 1, column), std::pair(row, column - 1)}, {},
            [&](const auto& cell) { return costAt(cell.first, cell.second); });
    };
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t column = std::max<int64_t>(firstOf(row), 0); column < std::min(firstOf(row) + width, columns);
             ++column) {
            const auto [r, c] = before(row, column);
            costs[row * width + column - firstOf(row)] =
                costAt(r, c) +
                meanDifference(reference.data<float>() + row * kBands, other.data<float>() + column * kBands);
        }
    }
    Shape partners(rows);
    for (std::pair cell(rows - 1, columns - 1); cell.first >= 0 && cell.second >= 0;
         cell = before(cell.first, cell.second))
        partners[cell.first] = cell.second;
    return partners;
}

}  // namespace

bool holdsWaveform(const Value& output, const Tensor& value) {
    constexpr float kLoudest = 4;
    if (!isFloat(value.type()) || value.rank() == 0 || value.shape().back() < 2 * kFrame ||
        (value.rank() > 1 && sizeFrom(value.shape(), 1) != value.shape().back()) || value.size() == 0)
        return false;
    const std::string name = lowerCase(output.name);
    const bool saysSo = std::ranges::any_of(std::array{"wav", "audio", "speech"},
                                            [&](const char* word) { return name.find(word) != std::string::npos; });
    if (!saysSo && output.type.rank() > 0 && output.type.sizes().back() >= 0) return false;
    const auto [least, greatest] = cpu::finiteRange(value.on(nullptr).to(DType::Float32));
    return least < 0 && greatest > 0 && (saysSo || std::max(-least, greatest) <= kLoudest);
}

void SoundDistance::add(const Tensor& reference, const Tensor& values) {
    const int64_t count = reference.size() / reference.shape().back();
    const std::vector<float> wanted = reference.values<float>();
    const std::vector<float> got = values.values<float>();
    const auto isFinite = [](float value) { return std::isfinite(value); };
    if (!std::ranges::all_of(wanted, isFinite)) return;
    clips += count;
    ofOtherLength += got.size() != wanted.size() ? count : 0;
    referenceLength += std::ssize(wanted);
    length += std::ssize(got);
    if (!std::ranges::all_of(got, isFinite))
        return merge({.signal = 1, .noise = HUGE_VAL, .decibels = HUGE_VAL, .frames = 1});
    for (int64_t clip = 0; clip < count; ++clip) {
        const auto rowOf = [&](const std::vector<float>& all) {
            return levelsOf(
                {all.begin() + clip * std::ssize(all) / count, all.begin() + (clip + 1) * std::ssize(all) / count});
        };
        const Tensor a = rowOf(wanted);
        const Tensor b = rowOf(got);
        const Shape partners = align(a, b);
        for (int64_t frame = 0; frame < a.dim(0); ++frame) {
            const float* own = a.data<float>() + frame * kBands;
            const float* other = b.data<float>() + partners[frame] * kBands;
            decibels += meanDifference(own, other);
            for (int64_t band = 0; band < kBands; ++band) {
                const double magnitude = std::pow(10, own[band] / 20.0);
                signal += magnitude * magnitude;
                noise += std::pow(magnitude - std::pow(10, other[band] / 20.0), 2);
            }
        }
        frames += static_cast<double>(a.dim(0));
    }
}

void SoundDistance::merge(const SoundDistance& other) {
    for (double SoundDistance::* sum :
         {&SoundDistance::signal, &SoundDistance::noise, &SoundDistance::decibels, &SoundDistance::frames})
        this->*sum += other.*sum;
    for (int64_t SoundDistance::* sum : {&SoundDistance::clips, &SoundDistance::ofOtherLength,
                                         &SoundDistance::referenceLength, &SoundDistance::length})
        this->*sum += other.*sum;
}

double SoundDistance::spectrumSqnr() const { return 10 * std::log10(signal / noise); }

}  // namespace ql
