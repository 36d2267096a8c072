#include "core/samples/log_mel.h"

#include <cmath>
#include <complex>
#include <numbers>

#include "kernels/fourier.h"

namespace ql {
namespace {

/// One triangular mel filter: the weights of consecutive frequency bins, starting at bin `first`.
struct Band {
    int64_t first = 0;
    std::vector<double> weights;
};

/// Slaney's scale is linear up to 1 kHz, which is 15 mels, and logarithmic above.
std::vector<Band> melBands(const SoundSettings& settings) {
    const double step = std::log(6.4) / 27;
    const double top = 15 + std::log(8.0) / step;
    const auto edge = [&](int64_t index) {
        const double mel = top * static_cast<double>(index) / static_cast<double>(settings.mels + 1);
        return mel < 15 ? mel * 200 / 3 : 1000 * std::exp(step * (mel - 15));
    };
    const int64_t last = settings.fft / 2;
    std::vector<Band> bands(settings.mels);
    for (int64_t i = 0; i < settings.mels; ++i) {
        const auto [low, middle, high] = std::array{edge(i), edge(i + 1), edge(i + 2)};
        for (int64_t bin = 0; bin <= last; ++bin) {
            const double hertz = static_cast<double>(bin * settings.rate) / static_cast<double>(2 * last);
            const double weight = std::min((hertz - low) / (middle - low), (high - hertz) / (high - middle));
            if (hertz <= low) bands[i].first = bin + 1;
            if (weight > 0) bands[i].weights.push_back(weight * 2 / (high - low));
        }
    }
    return bands;
}

}  // namespace

Tensor logMel(std::span<const float> clip, const SoundSettings& settings) {
    using Complex = std::complex<double>;
    constexpr int64_t kFramesAtOnce = 256;
    const int64_t fft = settings.fft;
    const int64_t length = std::ssize(clip);
    const int64_t frames = length / settings.hop;
    require(length > fft / 2 && frames > 0, "the clip is too short for one frame of features");
    const std::vector<Band> bands = melBands(settings);
    std::vector<double> window(fft);
    for (int64_t i = 0; i < fft; ++i)
        window[i] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(fft));
    Tensor result(DType::Float32, {settings.mels, frames});
    for (int64_t first = 0; first < frames; first += kFramesAtOnce) {
        const Tensor pieces(DType::Float64, {std::min(kFramesAtOnce, frames - first), fft, 2});
        for (int64_t i = 0; i < pieces.dim(0) * fft; ++i) {
            const int64_t at = std::abs((first + i / fft) * settings.hop + i % fft - fft / 2);  // mirrored at both ends
            pieces.data<Complex>()[i] = window[i % fft] * clip[at < length ? at : 2 * (length - 1) - at];
        }
        const Tensor spectra = fourierRows(pieces, false);
        for (int64_t frame = 0; frame < pieces.dim(0); ++frame) {
            for (int64_t mel = 0; mel < settings.mels; ++mel) {
                const Complex* bin = spectra.data<Complex>() + frame * fft + bands[mel].first;
                double power = 0;
                for (const double weight : bands[mel].weights) power += weight * std::norm(*bin++);
                result.data<float>()[mel * frames + first + frame] =
                    static_cast<float>(std::log10(std::max(power, 1e-10)));
            }
        }
    }
    const float floor = std::ranges::max(result.span<const float>()) - 8;
    for (float& value : result.span<float>()) value = (std::max(value, floor) + 4) / 4;
    return result;
}

}  // namespace ql
