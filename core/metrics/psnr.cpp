// The peak signal-to-noise ratio of an output picture against the reference's.
#include <cmath>

#include "core/metrics/metric.h"
#include "core/samples/picture.h"
#include "core/task/class_scores.h"
#include "kernels/difference.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr double kIdentical = 100;  // the PSNR, in dB, given to identical pictures; also the upper limit

class Psnr : public Metric {
public:
    explicit Psnr(Interval levels) : levels_(levels) {}

    std::optional<double> add(const Observation& sample) override {
        const std::optional<double> psnr = psnrOf(sample);
        if (psnr) mean_.add(sample.group, kIdentical, *psnr);
        return psnr ? std::optional(kIdentical - *psnr) : std::nullopt;
    }

    Answers answersTo(const Observation& sample) const override {
        return {{.picture = pictureOf(sample.expected[output])},
                {.picture = pictureOf(sample.got[output])},
                "PSNR " + Estimate{"psnr", 0, psnrOf(sample).value_or(0)}.valueText()};
    }

    std::vector<Estimate> estimates() const override {
        constexpr double kOutlier = 15;  // dB: an unseen picture may have 30 times more, or less, noise power
        return {mean_.unbounded("psnr", {-HUGE_VAL, kIdentical}, {-kOutlier, kOutlier})};
    }

private:
    std::optional<double> psnrOf(const Observation& sample) const {
        if (sample.expected[output].shape() != sample.got[output].shape()) return std::nullopt;
        Difference difference;
        difference.add(sample.expected[output], sample.got[output]);
        if (difference.count == 0) return std::nullopt;
        const double peak = levels_.high - levels_.low;
        return std::min(10 * std::log10(peak * peak * static_cast<double>(difference.count) / difference.noise),
                        kIdentical);
    }

    Tensor pictureOf(const Tensor& value) const {
        const Tensor planes = select(channelsFirst(value), 0, 0);
        const Tensor small =
            thumbnailOf(transpose(take(planes, 0, planes.dim(0) >= 3 ? Shape{0, 1, 2} : Shape{0, 0, 0}), {1, 2, 0}));
        Tensor picture(DType::UInt8, small.shape());
        std::ranges::transform(small.span<const float>(), picture.data<uint8_t>(), [&](float level) {
            return static_cast<uint8_t>(
                255 * std::fmin(std::fmax((level - levels_.low) / (levels_.high - levels_.low), 0), 1));
        });
        return picture;
    }

    Interval levels_;  // the values of black and of white
    PairedMean mean_;
};

/// Returns the values of black and white: 0 and 1, -1 and 1, or 0 and 255, whichever the output stays within, allowing
/// for the overshoot that networks have. Returns nullopt if none of them fits.
std::optional<Interval> detectLevels(const Tensor& planes) {
    const auto [least, greatest] = std::ranges::minmax(planes.span<const float>());
    if (least >= -0.5 && greatest <= 1.5) return Interval{0, 1};
    if (least >= -1.5 && greatest <= 1.5) return Interval{-1, 1};
    if (least >= -64 && greatest > 128 && greatest <= 320) return Interval{0, 255};
    return std::nullopt;
}

/// Guesses the values of black and white for an output that fits no usual range, but that the user says is a picture.
Interval nearestLevels(const Tensor& planes) {
    const auto [least, greatest] = std::ranges::minmax(planes.span<const float>());
    if (greatest > 8) return {0, 255};
    return {least < -0.5 ? -1.0 : 0.0, 1};
}

}  // namespace

std::unique_ptr<Metric> psnrMetric(const Evidence& evidence) {
    for (const size_t output : evidence.outputs) {
        const Tensor planes = channelsFirst(evidence.value(output));
        if (!planes.valid()) continue;
        const bool looksLikePicture =
            evidence.value(output).rank() == 4 && planes.dim(1) <= 4 && planes.dim(1) != 2 &&
            std::min(planes.dim(2), planes.dim(3)) >= 8 &&
            !isEmbedding(evidence.model, evidence.model.outputs()[output]) &&
            !evidence.nameContains(output, {"depth", "disp", "flow", "latent", "heat", "box", "score", "cls", "obj"});
        const std::optional<Interval> detected = detectLevels(planes);
        if (!(looksLikePicture && detected) && !evidence.isAsked) continue;
        const Interval levels = detected.value_or(nearestLevels(planes));
        auto metric = std::make_unique<Psnr>(levels);
        metric->output = output;
        metric->method = formatted("'{}' is taken as a picture from {:g} to {:g}; identical ones count as {} dB",
                                   evidence.nameOf(output), levels.low, levels.high, kIdentical);
        return metric;
    }
    return nullptr;
}

}  // namespace ql
