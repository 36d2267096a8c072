#include "core/metrics/box_layouts.h"

#include <cmath>
#include <format>
#include <numeric>

#include "kernels/movement.h"

namespace ql {
namespace {

using Row = std::span<const float>;

/// The values of a tensor, in rows of one width.
class Rows {
public:
    Rows(const Tensor& value, int64_t width) : values_(value.values<float>()), width_(width) {}

    size_t size() const { return values_.size() / width_; }
    Row operator[](size_t index) const { return Row(values_).subspan(index * width_, width_); }
    bool all(const std::function<bool(Row)>& test) const {
        for (size_t i = 0; i < size(); ++i)
            if (!test((*this)[i])) return false;
        return true;
    }

private:
    std::vector<float> values_;
    size_t width_;
};

bool areShares(Row scores) {
    return std::ranges::all_of(scores, [](float score) { return score >= 0 && score <= 1; });
}
bool isWhole(float label) { return label == std::floor(label) && std::abs(label) < 1e6F; }
int64_t labelOf(float label) { return std::abs(label) < 1e6F ? std::llround(label) : -1; }

void keep(std::vector<Box>& boxes, Row place, bool isCentred, float score, int64_t label) {
    if (!(score >= kLeastBoxScore) || !std::isfinite(place[0] + place[1] + place[2] + place[3])) return;
    boxes.push_back(isCentred ? Box{place[0] - place[2] / 2, place[1] - place[3] / 2, place[0] + place[2] / 2,
                                    place[1] + place[3] / 2, score, label}
                              : Box{place[0], place[1], place[2], place[3], score, label});
}

/// YOLO's: a centre and a size, perhaps an objectness, and each class's score.
BoxLayout yoloLayout(size_t output, int64_t width, bool isAcross, bool hasObjectness, const std::string& name) {
    const auto read = [=](const std::vector<Tensor>& outputs) {
        std::vector<Box> boxes;
        if (outputs[output].rank() != 3) return boxes;
        const Rows rows(isAcross ? transpose(outputs[output], {0, 2, 1}) : outputs[output], width);
        for (size_t i = 0; i < rows.size(); ++i) {
            const Row scores = rows[i].subspan(hasObjectness ? 5 : 4);
            const auto best = std::ranges::max_element(scores);
            keep(boxes, rows[i], true, *best * (hasObjectness ? rows[i][4] : 1), best - scores.begin());
        }
        return boxes;
    };
    return {std::format("'{}' is taken as {}{}", name,
                        hasObjectness ? "YOLOv5's: centre, size, objectness and " : "YOLOv8's: centre, size and ",
                        countText(width - (hasObjectness ? 5 : 4), "class score")),
            output, true, read};
}

std::optional<BoxLayout> jointLayout(const Evidence& evidence, size_t output) {
    const Tensor& value = evidence.value(output);
    const std::string name = evidence.nameOf(output);
    if (value.rank() != 2 && value.rank() != 3) return std::nullopt;
    const auto isFinal = [](Row row) { return areShares(row.subspan(4, 1)) && isWhole(row[5]); };
    if (value.dim(-1) == 6 && (value.rank() == 3 || value.dim(0) != 1 || evidence.isAsked) &&
        Rows(value, 6).all(isFinal) &&
        Rows(value, 6).all([](Row row) { return row[4] < kLeastBoxScore || (row[2] >= row[0] && row[3] >= row[1]); })) {
        return BoxLayout{std::format("'{}' is taken as rows of corners, score and class", name), output, false,
                         [output](const std::vector<Tensor>& outputs) {
                             std::vector<Box> boxes;
                             const Rows rows(outputs[output], 6);
                             for (size_t i = 0; i < rows.size(); ++i)
                                 keep(boxes, rows[i], false, rows[i][4], labelOf(rows[i][5]));
                             return boxes;
                         }};
    }
    if (value.rank() != 3 || value.size() == 0) return std::nullopt;
    const auto isProposal = [](Row row) { return areShares(row.subspan(4)); };
    const bool prefersAcross = value.dim(1) < value.dim(2);
    for (const bool isAcross : {prefersAcross, !prefersAcross}) {
        const int64_t width = value.dim(isAcross ? 1 : 2);
        if (width < 5) continue;
        const Rows rows(isAcross ? transpose(value, {0, 2, 1}) : value, width);
        const bool areAllShares =
            rows.all(areShares) && !evidence.isAsked && !evidence.says(output, {"box", "det", "pred", "output0"});
        if (rows.all(isProposal) && !areAllShares)
            return yoloLayout(output, width, isAcross, !isAcross && width > 5, name);
    }
    return std::nullopt;
}

/// Boxes, and beside them a score for each class: SSD's probabilities, or DETR's logits.
BoxLayout classScoresLayout(const Evidence& evidence, size_t places, size_t scores) {
    const int64_t width = evidence.value(scores).dim(-1);
    const Rows first(evidence.value(scores), width);
    const bool areLogits = !first.all(areShares);
    const bool sumToOne = width > 1 && first.all([](Row row) {
        return std::abs(std::accumulate(row.begin(), row.end(), 0.0F) - 1) < 0.01F;
    });
    size_t empty = 0;
    for (size_t i = 0; i < first.size(); ++i) empty += std::ranges::max(first[i]) == first[i].back() ? 1 : 0;
    const bool lastIsNothing = areLogits && width > 1 && 2 * empty > first.size();
    const bool isCentred =
        !Rows(evidence.value(places), 4).all([](Row row) { return row[2] >= row[0] && row[3] >= row[1]; }) ||
        evidence.says(places, {"pred_boxes"});
    const auto read = [=](const std::vector<Tensor>& outputs) {
        std::vector<Box> boxes;
        const Rows coordinates(outputs[places], 4);
        const Rows rows(outputs[scores], width);
        for (size_t i = 0; i < std::min(rows.size(), coordinates.size()); ++i) {
            const Row classes = rows[i].subspan(sumToOne ? 1 : 0, width - (sumToOne || lastIsNothing ? 1 : 0));
            const float* best = &*std::ranges::max_element(classes);
            const auto odds = [&](float sum, float logit) { return sum + std::exp(logit - *best); };
            const float score =
                !areLogits
                    ? *best
                    : 1 / (lastIsNothing ? std::accumulate(rows[i].begin(), rows[i].end(), 0.0F, odds) : odds(1, 0));
            keep(boxes, coordinates[i], isCentred, score, best - rows[i].data());
        }
        return boxes;
    };
    return {std::format("'{}' is taken as {}, and '{}' as class {}", evidence.nameOf(places),
                        isCentred ? "centres and sizes" : "corners", evidence.nameOf(scores),
                        lastIsNothing ? "logits whose last is no object"
                        : areLogits   ? "logits"
                        : sumToOne    ? "probabilities whose first is the background"
                                      : "scores"),
            places, !areLogits, read};
}

/// Corners, and beside them one score and perhaps a class, as torchvision and TensorFlow give them.
BoxLayout listLayout(const Evidence& evidence, size_t places, size_t scores, std::optional<size_t> labels) {
    const auto read = [=](const std::vector<Tensor>& outputs) {
        std::vector<Box> boxes;
        const Rows coordinates(outputs[places], 4);
        const Rows sure(outputs[scores], 1);
        const Rows classes(outputs[labels.value_or(scores)], 1);
        for (size_t i = 0; i < std::min({coordinates.size(), sure.size(), classes.size()}); ++i)
            keep(boxes, coordinates[i], false, sure[i][0], labels ? labelOf(classes[i][0]) : 0);
        return boxes;
    };
    return {std::format("'{}' is taken as corners, with the scores in '{}{}'", evidence.nameOf(places),
                        evidence.nameOf(scores), labels ? "' and the classes in '" + evidence.nameOf(*labels) : ""),
            places, false, read};
}

std::optional<BoxLayout> separateLayout(const Evidence& evidence, size_t places) {
    const Tensor& value = evidence.value(places);
    if ((value.rank() != 2 && value.rank() != 3) || value.dim(-1) != 4) return std::nullopt;
    if (value.rank() == 2 && !evidence.isAsked && !evidence.says(places, {"box"})) return std::nullopt;
    const Shape leading(value.shape().begin(), value.shape().end() - 1);
    std::optional<size_t> scores;
    std::optional<size_t> labels;
    for (size_t other = 0; other < evidence.first.expected.size(); ++other) {
        const Tensor& beside = evidence.value(other);
        if (other == places || !beside.valid() || !isNumeric(beside.type())) continue;
        if (beside.shape() == leading) {
            const bool areLabels =
                !isFloat(beside.type()) || evidence.says(other, {"label", "class"}) || !Rows(beside, 1).all(areShares);
            (areLabels && !evidence.says(other, {"score"}) ? labels : scores) = other;
        } else if (beside.rank() == value.rank() && beside.size() > 0 &&
                   std::equal(leading.begin(), leading.end(), beside.shape().begin()) &&
                   (evidence.says(other, {"score", "logit", "conf", "class", "cls", "label"}) ||
                    Rows(beside, 1).all(areShares)) &&
                   !evidence.says(other, {"box"})) {
            return classScoresLayout(evidence, places, other);
        }
    }
    return scores ? std::optional(listLayout(evidence, places, *scores, labels)) : std::nullopt;
}

}  // namespace

std::optional<BoxLayout> findBoxLayout(const Evidence& evidence) {
    const bool seesPictures = std::ranges::any_of(evidence.first.feed, [](const Tensor& input) {
        return input.rank() == 4 || (input.rank() == 3 && std::ranges::count(input.shape(), 3) > 0);
    });
    if (!evidence.isAsked && (!seesPictures || evidence.roles.find(Role::Tokens))) return std::nullopt;
    for (const auto find : {separateLayout, jointLayout})
        for (const size_t output : evidence.outputs)
            if (std::optional<BoxLayout> layout = find(evidence, output)) return layout;
    return std::nullopt;
}

}  // namespace ql
