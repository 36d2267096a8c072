// The metric for object detectors: recall, with the reference run's boxes as the ground truth.

#include "core/metrics/metric.h"
#include "core/task/box_layouts.h"

namespace ql {
namespace {

constexpr float kSuppressionIou = 0.45F;
constexpr float kMatchIou = 0.5F;

float iouOf(const Box& a, const Box& b) {
    const auto area = [](float width, float height) { return std::max(width, 0.0F) * std::max(height, 0.0F); };
    const float both = area(std::min(a.right, b.right) - std::max(a.left, b.left),
                            std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
    const float either = area(a.right - a.left, a.bottom - a.top) + area(b.right - b.left, b.bottom - b.top) - both;
    return a.label != b.label || either <= 0 ? 0 : both / either;
}

/// Counts the `wanted` boxes that a box of `got` matches in class and IoU. Matching is greedy, and uses each box once.
size_t countMatches(const std::vector<Box>& wanted, std::vector<Box> got) {
    const size_t offered = got.size();
    for (const Box& box : wanted) {
        const auto best = std::ranges::max_element(got, {}, [&](const Box& other) { return iouOf(box, other); });
        if (best != got.end() && iouOf(box, *best) >= kMatchIou) got.erase(best);
    }
    return offered - got.size();
}

class Boxes : public Metric {
public:
    Boxes(BoxLayout layout, std::vector<std::string> names) : layout_(std::move(layout)), names_(std::move(names)) {}

    std::optional<double> add(const Observation& sample) override {
        const std::vector<Box> wanted = boxesOf(sample.expected);
        const std::vector<Box> got = boxesOf(sample.got);
        const size_t found = countMatches(wanted, got);
        const auto count = static_cast<double>(wanted.size());
        found_.add(sample.group, count, static_cast<double>(found), count);
        return static_cast<double>(wanted.size() - found) + static_cast<double>(got.size() - found) / 2;
    }

    Answers answersTo(const Observation& sample) const override {
        const std::vector<Box> wanted = boxesOf(sample.expected);
        const std::vector<Box> got = boxesOf(sample.got);
        return {answerOf(wanted), answerOf(got),
                formatted("{} of {} found again", countMatches(wanted, got), wanted.size())};
    }

    std::vector<Estimate> estimates() const override {
        return found_.groups() == 0 ? std::vector<Estimate>() : std::vector{found_.share("boxes")};
    }

private:
    /// Returns one sample's boxes in order of decreasing score, after non-maximum suppression if the layout needs it.
    std::vector<Box> boxesOf(const std::vector<Tensor>& outputs) const {
        constexpr size_t kMost = 300;
        std::vector<Box> all = layout_.read(outputs);
        std::ranges::stable_sort(all, std::greater(), &Box::score);
        std::vector<Box> kept;
        for (const Box& box : all) {
            const auto hides = [&](const Box& stronger) {
                return layout_.needsSuppression && iouOf(box, stronger) > kSuppressionIou;
            };
            if (kept.size() < kMost && box.right > box.left && box.bottom > box.top &&
                std::ranges::none_of(kept, hides))
                kept.push_back(box);
        }
        return kept;
    }

    SampleView answerOf(const std::vector<Box>& boxes) const {
        constexpr size_t kShown = 3;
        std::vector<std::string> parts;
        for (const Box& box : std::span(boxes).first(std::min(boxes.size(), kShown)))
            parts.push_back(withPercent(classText(names_, box.label), box.score));
        return {boxes.empty() ? "no box"
                              : joinText(parts) +
                                    (boxes.size() > kShown ? formatted(" and {} more", boxes.size() - kShown) : "")};
    }

    BoxLayout layout_;
    std::vector<std::string> names_;
    PairedMean found_;
};

}  // namespace

std::unique_ptr<Metric> boxMetric(const Evidence& evidence) {
    const std::optional<BoxLayout> layout = findBoxLayout(evidence);
    if (!layout) return nullptr;
    auto metric = std::make_unique<Boxes>(*layout, evidence.classNames);
    metric->output = layout->output;
    metric->method = formatted("{}; a box scores {} or more, and is found again in its class at an IoU of {}",
                               layout->description, kLeastBoxScore, kMatchIou);
    return metric;
}

}  // namespace ql
