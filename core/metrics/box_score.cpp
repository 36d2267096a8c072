#include "core/metrics/box_score.h"

#include "core/metrics/average_precision.h"
#include "core/model/labels.h"

namespace ql {
namespace {

class BoxScore final : public UserMetric {
public:
    BoxScore(const Model& model, Detector detector, bool hasAnnotations)
        : outputs_(namesOf(model, model.outputs())), detector_(std::move(detector)), hasAnnotations_(hasAnnotations) {
        estimateName = hasAnnotations ? "map" : "box_f1";
        title = Estimate{estimateName}.title();
        isOfWholeSet = takesFeed = tellsSetsApart = true;
        takesReference = !hasAnnotations;
    }

    Answer ask(const Question& question, const Progress& /*progress*/) override {
        Feed feed;
        for (const auto& [input, value] : question.feed) feed.push_back(value);
        const std::vector<Tensor> got = inOrder(question.outputs);
        const std::vector<Tensor> expected = inOrder(question.reference);
        const Tensor& coordinates = got[detector_.layout().output];
        const int64_t rows = coordinates.rank() > 2 ? coordinates.dim(0) : 1;
        const auto counted = std::make_shared<Counted>();
        for (int64_t row = 0; row < rows; ++row) {
            const auto boxesIn = [&](const std::vector<Tensor>& outputs) {
                return detector_.confidentBoxes(feed, rowOf(outputs, row, rows));
            };
            if (hasAnnotations_) {
                counted->pictures.emplace_back(detector_.allBoxes(feed, rowOf(got, row, rows)),
                                               detector_.objectsIn(question.annotations.row(row)));
                continue;
            }
            const BoxPairing pairing(boxesIn(expected), boxesIn(got));
            counted->paired += 2 * pairing.found;
            counted->boxes += pairing.wanted.size() + pairing.got.size();
        }
        return {0, counted};
    }

    double scoreOf(const std::vector<Answer>& answers, const Progress& /*progress*/) override {
        std::vector<const PictureMatches*> pictures;
        size_t paired = 0, boxes = 0;
        for (const Answer& answer : answers) {
            const Counted& counted = *static_cast<const Counted*>(answer.kept.get());
            for (const PictureMatches& picture : counted.pictures) pictures.push_back(&picture);
            paired += counted.paired;
            boxes += counted.boxes;
        }
        if (hasAnnotations_) return meanAveragePrecision(pictures);
        return boxes == 0 ? 100 : 100 * static_cast<double>(paired) / static_cast<double>(boxes);
    }

private:
    /// What is kept of one feed.
    struct Counted {
        std::vector<PictureMatches> pictures;
        size_t paired = 0, boxes = 0;  // of both runs together
    };

    std::vector<Tensor> inOrder(const NamedTensors& named) const {
        std::vector<Tensor> values(outputs_.size());
        for (const auto& [output, value] : named)
            values[std::ranges::find(outputs_, output) - outputs_.begin()] = value;
        return values;
    }

    std::vector<std::string> outputs_;
    Detector detector_;
    bool hasAnnotations_;
};

}  // namespace

std::shared_ptr<UserMetric> boxScore(const Model& model, Detector detector, bool hasAnnotations) {
    return std::make_shared<BoxScore>(model, std::move(detector), hasAnnotations);
}

}  // namespace ql
