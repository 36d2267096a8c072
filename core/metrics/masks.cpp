// The intersection over union of a segmentation's masks with the reference's.
#include <cmath>

#include "core/metrics/metric.h"
#include "core/samples/picture.h"
#include "core/task/class_scores.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

class Masks : public Metric {
public:
    explicit Masks(float threshold) : threshold_(threshold) {}

    std::optional<double> add(const Observation& sample) override {
        const std::optional<double> iou = iouOf(sample);
        if (iou) mean_.add(sample.group, 100, 100 * *iou);
        return iou ? std::optional(1 - *iou) : std::nullopt;
    }

    Answers answersTo(const Observation& sample) const override {
        return {{.picture = pictureOf(sample.expected[output]), .liesOnSample = true},
                {.picture = pictureOf(sample.got[output]), .liesOnSample = true},
                withPercent("IoU", iouOf(sample).value_or(0))};
    }

    std::vector<Estimate> estimates() const override { return {mean_.bounded("iou", {0, 100})}; }

private:
    /// Returns each pixel's class: the argmax over the channels, or 0 or 1 by the threshold if there is one channel. An
    /// integer output already holds the classes.
    Shape maskOf(const Tensor& value) const {
        if (!isFloat(value.type())) return value.values<int64_t>();
        const Tensor scores = channelsFirst(value);
        if (scores.dim(1) > 1) return rankAlong(scores, 1, 1, true).values<int64_t>();
        Shape mask(scores.size());
        std::ranges::transform(scores.span<const float>(), mask.begin(),
                               [&](float score) { return score > threshold_ ? 1 : 0; });
        return mask;
    }

    /// Returns the mean IoU over the classes that occur in either mask. For scores of one channel, only the foreground
    /// counts.
    std::optional<double> iouOf(const Observation& sample) const {
        const Tensor& expected = sample.expected[output];
        if (expected.shape() != sample.got[output].shape() || expected.size() == 0) return std::nullopt;
        const Shape wanted = maskOf(expected);
        const Shape got = maskOf(sample.got[output]);
        std::map<int64_t, std::pair<double, double>> areas;  // for each class: intersection and union, in pixels
        for (size_t i = 0, end = 0; i < wanted.size(); i = end) {
            while (end < wanted.size() && wanted[end] == wanted[i] && got[end] == got[i]) ++end;
            const auto run = static_cast<double>(end - i);
            areas[wanted[i]].second += run;
            (wanted[i] == got[i] ? areas[got[i]].first : areas[got[i]].second) += run;
        }
        if (isFloat(expected.type()) && std::ssize(wanted) == expected.size()) areas.erase(0);
        double sum = 0;
        for (const auto& [label, area] : areas) sum += area.first / area.second;
        return areas.empty() ? 1 : sum / static_cast<double>(areas.size());
    }

    Tensor pictureOf(const Tensor& value) const {
        const Shape mask = maskOf(value);
        const Shape shape = channelsFirst(value).shape();
        const Tensor picture(DType::UInt8, {shape[2], shape[3], 3});
        constexpr std::array<uint64_t, 3> kStrides{230, 159, 83};  // so that consecutive classes get distinct colours
        for (int64_t i = 0; i < picture.size(); ++i)
            picture.data<uint8_t>()[i] = static_cast<uint8_t>(static_cast<uint64_t>(mask[i / 3]) * kStrides[i % 3]);
        return thumbnailOf(picture);
    }

    float threshold_;
    PairedMean mean_;
};

bool sumsToOneAtEachPixel(const Tensor& scores) {
    const std::vector<float> sums = reduce(scores, {false, true, false, false}, Reduction::Sum).values<float>();
    return std::ranges::all_of(sums, [](float sum) { return std::abs(sum - 1) < 0.01F; });
}

/// Whether at least three quarters of the scores are near 0 or 1. That tells a mask from a grey picture or a depth map,
/// which may also come from a Sigmoid.
bool isMostlyDecided(const Tensor& scores) {
    const auto isDecided = [](float score) { return score < 0.1F || score > 0.9F; };
    return 4 * std::ranges::count_if(scores.span<const float>(), isDecided) >= 3 * scores.size();
}

/// Whether the graph, the side files or the values show that `scores` give each pixel's class. The shape is not enough,
/// since feature maps, prototype masks, heat maps and optical flow have the same shape.
bool showsPixelClasses(const Evidence& evidence, size_t output, const Tensor& scores) {
    if (evidence.nameContains(output, {"proto"}) || isEmbedding(evidence.model, evidence.model.outputs()[output]))
        return false;
    if (scores.dim(1) == 1)
        return evidence.nameContains(output, {"mask", "seg", "logit", "prob", "matte", "alpha"}) ||
               evidence.isProducedBy(output, {"ArgMax"}) ||
               (evidence.isProducedBy(output, {"Sigmoid"}) && isMostlyDecided(scores));
    // Channels that each have their own sigmoid are separate masks that may overlap, so their argmax means nothing.
    if (evidence.isProducedBy(output, {"Sigmoid"})) return false;
    return evidence.isProducedBy(output, {"Softmax", "LogSoftmax"}) || sumsToOneAtEachPixel(scores) ||
           std::ssize(evidence.classNames) == scores.dim(1) ||
           (evidence.nameContains(output, {"seg", "logit"}) && !evidence.nameContains(output, {"mask"}));
}

}  // namespace

std::unique_ptr<Metric> maskMetric(const Evidence& evidence) {
    constexpr int64_t kLeastSide = 16;  // a narrower output of rank 3 is more likely a list of rows
    const bool seesPictures = !evidence.first.feed.empty() && evidence.first.feed[0].rank() == 4;
    for (size_t output = 0; output < evidence.first.expected.size(); ++output) {
        const Tensor& value = evidence.value(output);
        const Tensor scores = value.valid() && isNumeric(value.type()) ? channelsFirst(value) : Tensor();
        if (!scores.valid()) continue;
        const int64_t channels = scores.dim(1);
        const bool isPlane =
            std::min(scores.dim(2), scores.dim(3)) > 1 && (value.rank() == 4 || scores.dim(3) >= kLeastSide);
        const bool fits = seesPictures && isPlane && showsPixelClasses(evidence, output, scores);
        if (!fits && !evidence.isAsked) continue;
        const bool areProbabilities =
            std::ranges::all_of(scores.span<const float>(), [](float score) { return score >= 0 && score <= 1; });
        auto metric = std::make_unique<Masks>(areProbabilities ? 0.5F : 0.0F);
        metric->output = output;
        metric->method =
            formatted("'{}' is taken as {}", evidence.nameOf(output),
                      !isFloat(value.type()) ? "each pixel's class"
                      : channels > 1 ? formatted("each pixel's scores of {} classes", channels)
                                     : formatted("a mask, wherever it is above {}", areProbabilities ? 0.5 : 0.0));
        return metric;
    }
    return nullptr;
}

}  // namespace ql
