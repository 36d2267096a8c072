// The metric for object detectors: the boxes that are missed and invented, with the reference run's as the truth.

#include "core/metrics/box_score.h"
#include "core/metrics/metric.h"

namespace ql {
namespace {

class Boxes : public Metric {
public:
    Boxes(Detector detector, std::vector<std::string> names)
        : detector_(std::move(detector)), names_(std::move(names)) {}

    std::optional<double> add(const Observation& sample) override {
        const BoxPairing pairing = pairingOf(sample);
        const auto wanted = static_cast<double>(pairing.wanted.size());
        found_.add(sample.group, wanted, static_cast<double>(pairing.found), wanted);
        invented_.add(sample.group, 0, 100 * static_cast<double>(pairing.invented()),
                      static_cast<double>(pairing.got.size()));
        return pairing.missed() + pairing.invented();
    }

    Answers answersTo(const Observation& sample) const override {
        const BoxPairing pairing = pairingOf(sample);
        return {viewOf(pairing.wanted, pairing.isFound), viewOf(pairing.got, pairing.isWanted),
                formatted("{} of {} found again{}", pairing.found, pairing.wanted.size(),
                          pairing.invented() > 0 ? formatted(", and {} invented", pairing.invented()) : "")};
    }

    std::vector<Estimate> estimates() const override {
        std::vector<Estimate> all;
        if (found_.groups() > 0) all.push_back(found_.share("boxes"));
        if (invented_.groups() > 0) all.push_back(invented_.bounded("invented", {0, 100}));
        return all;
    }

private:
    BoxPairing pairingOf(const Observation& sample) const {
        return {detector_.confidentBoxes(sample.feed, sample.expected),
                detector_.confidentBoxes(sample.feed, sample.got)};
    }

    SampleView viewOf(const std::vector<Box>& boxes, const std::vector<bool>& isPaired) const {
        constexpr size_t kNamed = 3;
        SampleView view{.liesOnSample = true};
        std::vector<std::string> parts;
        for (const Box& box : boxes) {
            view.boxes.push_back({box.left, box.top, box.right, box.bottom,
                                  withPercent(classText(names_, box.label), box.score), isPaired[view.boxes.size()]});
            if (parts.size() < kNamed) parts.push_back(view.boxes.back().caption);
        }
        view.words =
            boxes.empty()
                ? "no box"
                : joinText(parts) + (boxes.size() > kNamed ? formatted(" and {} more", boxes.size() - kNamed) : "");
        return view;
    }

    Detector detector_;
    std::vector<std::string> names_;
    PairedMean found_, invented_;
};

}  // namespace

std::unique_ptr<Metric> boxMetric(const Evidence& evidence) {
    const std::optional<BoxLayout> layout = findBoxLayout(evidence);
    if (!layout) return nullptr;
    const Detector detector(*layout, Corrections::of(evidence.model));
    auto metric = std::make_unique<Boxes>(detector, evidence.classNames);
    metric->output = layout->output;
    metric->method = formatted("{}; a box scores {} or more, and is found again in its class at an IoU of {}{}",
                               layout->description, detector.threshold(), BoxPairing::kLeastIou,
                               evidence.first.annotations.categories.empty()
                                   ? ""
                                   : "; the categories are matched to the classes by number, since their names differ");
    metric->leading = boxScore(evidence.model, detector, !evidence.first.annotations.boxes.empty());
    return metric;
}

}  // namespace ql
