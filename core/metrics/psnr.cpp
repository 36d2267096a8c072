// The peak signal-to-noise ratio of an output picture against the reference's.
#include <cmath>
#include <format>

#include "core/metrics/metric.h"
#include "core/model/class_scores.h"
#include "core/samples/picture.h"
#include "kernels/difference.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr double kIdentical = 100;  // dB

class Psnr : public Metric {
public:
    explicit Psnr(Interval levels) : levels_(levels) {}

    std::optional<double> add(const Observation& sample) override {
        const std::optional<double> psnr = psnrOf(sample);
        if (psnr) mean_.add(kIdentical, *psnr);
        return psnr ? std::optional(kIdentical - *psnr) : std::nullopt;
    }

    Answers answersTo(const Observation& sample) const override {
        return {{.picture = pictureOf(sample.expected[output])},
                {.picture = pictureOf(sample.got[output])},
                "PSNR " + Estimate{"psnr", 0, psnrOf(sample).value_or(0)}.valueText()};
    }

    std::vector<Estimate> estimates() const override { return {mean_.estimate("psnr", {-HUGE_VAL, kIdentical})}; }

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

    Interval levels_;  // of black and white
    PairedMean mean_;
};

}  // namespace

std::unique_ptr<Metric> psnrMetric(const Evidence& evidence) {
    for (const size_t output : evidence.outputs) {
        const Tensor planes = channelsFirst(evidence.value(output));
        if (!planes.valid()) continue;
        const bool looksSo = evidence.value(output).rank() == 4 && planes.dim(1) <= 4 && planes.dim(1) != 2 &&
                             std::min(planes.dim(2), planes.dim(3)) >= 8 &&
                             !isEmbedding(evidence.model, evidence.model.outputs()[output]);
        if (!looksSo && !evidence.isAsked) continue;
        const auto [least, greatest] = std::ranges::minmax(planes.span<const float>());
        const Interval levels = greatest > 8 ? Interval{0, 255} : least < -0.5 ? Interval{-1, 1} : Interval{0, 1};
        auto metric = std::make_unique<Psnr>(levels);
        metric->output = output;
        metric->method = std::format("'{}' is taken as a picture from {:g} to {:g}; identical ones count as {} dB",
                                     evidence.nameOf(output), levels.low, levels.high, kIdentical);
        return metric;
    }
    return nullptr;
}

}  // namespace ql
