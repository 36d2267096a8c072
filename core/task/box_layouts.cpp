#include "core/task/box_layouts.h"

#include <cmath>
#include <numeric>

#include "core/task/makers.h"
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

bool areProbabilities(Row scores) {
    return std::ranges::all_of(scores, [](float score) { return score >= 0 && score <= 1; });
}
bool hasSizes(Row coords) { return coords[2] >= 0 && coords[3] >= 0; }
bool hasOrderedCorners(Row coords) { return coords[2] >= coords[0] && coords[3] >= coords[1]; }
bool isWhole(float label) { return label == std::floor(label) && std::abs(label) < 1e6F; }
int64_t labelOf(float label) { return std::abs(label) < 1e6F ? std::llround(label) : -1; }

/// Appends a box, unless its score is too low or a coordinate is not finite. `coords` holds a centre and a size if
/// `isCentred`, and two corners otherwise.
void addIfConfident(std::vector<Box>& boxes, float least, Row coords, bool isCentred, float score, int64_t label) {
    if (!(score >= least) || !std::isfinite(coords[0] + coords[1] + coords[2] + coords[3])) return;
    boxes.push_back(isCentred ? Box{coords[0] - coords[2] / 2, coords[1] - coords[3] / 2, coords[0] + coords[2] / 2,
                                    coords[1] + coords[3] / 2, score, label}
                              : Box{coords[0], coords[1], coords[2], coords[3], score, label});
}

/// The layout of one YOLO prediction: a centre and a size, an optional objectness, a score for each class, and, in a
/// segmentation model, a coefficient for each prototype mask.
struct YoloRow {
    int64_t width, coefficients;
    bool hasObjectness;

    int64_t firstClass() const { return hasObjectness ? 5 : 4; }
    int64_t classes() const { return width - coefficients - firstClass(); }
};

BoxLayout yoloLayout(size_t output, YoloRow rowLayout, bool isTransposed, const std::string& name) {
    const auto read = [=](const std::vector<Tensor>& outputs, float least) {
        std::vector<Box> boxes;
        if (outputs[output].rank() != 3) return boxes;
        const Rows rows(isTransposed ? transpose(outputs[output], {0, 2, 1}) : outputs[output], rowLayout.width);
        for (size_t i = 0; i < rows.size(); ++i) {
            const Row scores = rows[i].subspan(rowLayout.firstClass(), rowLayout.classes());
            const auto best = std::ranges::max_element(scores);
            addIfConfident(boxes, least, rows[i], true, *best * (rowLayout.hasObjectness ? rows[i][4] : 1),
                           best - scores.begin());
        }
        return boxes;
    };
    return {
        formatted("'{}' is taken as {}{}{}", name,
                  rowLayout.hasObjectness ? "YOLOv5's: centre, size, objectness and " : "YOLOv8's: centre, size and ",
                  countText(rowLayout.classes(), "class score"),
                  rowLayout.coefficients > 0 ? ", before the coefficients of masks, which are not judged" : ""),
        output, true, read, rowLayout.classes()};
}

/// Returns the number of prototype masks of a YOLO segmentation model: the channels of the only other output, if that
/// has rank 4. Otherwise returns 0.
int64_t prototypesBeside(const Evidence& evidence, size_t output) {
    if (evidence.outputs.size() != 2) return 0;
    const Tensor& other = evidence.value(evidence.outputs[evidence.outputs[0] == output ? 1 : 0]);
    return other.rank() == 4 && other.size() > 0 ? channelsFirst(other).dim(1) : 0;
}

BoxForm statedForm(const Evidence& evidence) { return Corrections::of(evidence.model).boxes; }
bool isYolo(BoxForm form) { return form == BoxForm::Yolov5 || form == BoxForm::Yolov8; }

/// Tries to read an output as YOLO predictions before non-maximum suppression. The output is [batch, values, boxes] if
/// `isTransposed`, and [batch, boxes, values] otherwise.
std::optional<BoxLayout> proposalLayout(const Evidence& evidence, size_t output, bool isTransposed) {
    const Tensor& value = evidence.value(output);
    const int64_t width = value.dim(isTransposed ? 1 : 2);
    const Rows rows(isTransposed ? transpose(value, {0, 2, 1}) : value, width);
    if (width < 5 || !rows.all(hasSizes)) return std::nullopt;
    if (rows.all(areProbabilities) && !evidence.isAsked &&
        !evidence.nameContains(output, {"box", "det", "pred", "output0"}))
        return std::nullopt;
    // Among many boxes given as centre and size, some box is smaller than its centre's coordinate. If none is, the
    // values are corners.
    constexpr size_t kMany = 100;
    const BoxForm stated = statedForm(evidence);
    if (stated == BoxForm::Auto && rows.size() >= kMany &&
        rows.all([](Row row) { return row[2] > row[0] && row[3] > row[1]; }))
        return std::nullopt;
    for (const int64_t coefficients : {int64_t{0}, prototypesBeside(evidence, output)}) {
        const int64_t scores = width - 4 - coefficients;
        if (scores < 1 || !rows.all([&](Row row) { return areProbabilities(row.subspan(4, scores)); })) continue;
        const bool seemsYolov5 = !isTransposed && std::ssize(evidence.classNames) != scores;
        const bool hasObjectness = scores > 1 && (stated == BoxForm::Auto ? seemsYolov5 : stated == BoxForm::Yolov5);
        return yoloLayout(output, {width, coefficients, hasObjectness}, isTransposed, evidence.nameOf(output));
    }
    return std::nullopt;
}

/// Detects a layout in which one output holds both coordinates and scores.
std::optional<BoxLayout> jointLayout(const Evidence& evidence, size_t output) {
    const Tensor& value = evidence.value(output);
    const std::string name = evidence.nameOf(output);
    if (value.rank() != 2 && value.rank() != 3) return std::nullopt;
    const auto isFinal = [](Row row) { return areProbabilities(row.subspan(4, 1)) && isWhole(row[5]); };
    const BoxForm stated = statedForm(evidence);
    const bool isCentred = stated == BoxForm::Centres;
    const auto isBox = [&](Row row) { return row[4] < kUsualBoxThreshold || isCentred || hasOrderedCorners(row); };
    if (!isYolo(stated) && value.dim(-1) == 6 && (value.rank() == 3 || value.dim(0) != 1 || evidence.isAsked) &&
        Rows(value, 6).all(isFinal) && Rows(value, 6).all(isBox)) {
        return BoxLayout{
            formatted("'{}' is taken as rows of {}, score and class", name, isCentred ? "centre, size" : "corners"),
            output, false, [output, isCentred](const std::vector<Tensor>& outputs, float least) {
                std::vector<Box> boxes;
                const Rows rows(outputs[output], 6);
                for (size_t i = 0; i < rows.size(); ++i)
                    addIfConfident(boxes, least, rows[i], isCentred, rows[i][4], labelOf(rows[i][5]));
                return boxes;
            }};
    }
    if (value.rank() != 3 || value.size() == 0 || (stated != BoxForm::Auto && !isYolo(stated))) return std::nullopt;
    const bool prefersTransposed = value.dim(1) < value.dim(2);
    for (const bool isTransposed : {prefersTransposed, !prefersTransposed})
        if (std::optional<BoxLayout> layout = proposalLayout(evidence, output, isTransposed)) return layout;
    return std::nullopt;
}

/// Detects the layout in which output `boxOutput` holds coordinates, and output `scores` a score for each box and
/// class: SSD's probabilities, or DETR's logits.
std::optional<BoxLayout> classScoresLayout(const Evidence& evidence, size_t boxOutput, size_t scores) {
    const Rows firstBoxes(evidence.value(boxOutput), 4);
    const bool seemsCentred = !firstBoxes.all(hasOrderedCorners) || evidence.nameContains(boxOutput, {"pred_boxes"});
    const bool isCentred =
        statedForm(evidence) == BoxForm::Auto ? seemsCentred : statedForm(evidence) == BoxForm::Centres;
    if (isCentred && !firstBoxes.all(hasSizes)) return std::nullopt;
    const int64_t width = evidence.value(scores).dim(-1);
    const Rows first(evidence.value(scores), width);
    const bool areLogits = !first.all(areProbabilities);
    const bool sumToOne = width > 1 && first.all([](Row row) {
        return std::abs(std::accumulate(row.begin(), row.end(), 0.0F) - 1) < 0.01F;
    });
    size_t empty = 0;
    for (size_t i = 0; i < first.size(); ++i) empty += std::ranges::max(first[i]) == first[i].back() ? 1 : 0;
    const bool lastIsNoObject = areLogits && width > 1 && 2 * empty > first.size();
    const auto read = [=](const std::vector<Tensor>& outputs, float least) {
        std::vector<Box> boxes;
        const Rows coordinates(outputs[boxOutput], 4);
        const Rows rows(outputs[scores], width);
        for (size_t i = 0; i < std::min(rows.size(), coordinates.size()); ++i) {
            const Row classes = rows[i].subspan(sumToOne ? 1 : 0, width - (sumToOne || lastIsNoObject ? 1 : 0));
            const float* best = &*std::ranges::max_element(classes);
            const auto odds = [&](float sum, float logit) { return sum + std::exp(logit - *best); };
            const float score =
                !areLogits
                    ? *best
                    : 1 / (lastIsNoObject ? std::accumulate(rows[i].begin(), rows[i].end(), 0.0F, odds) : odds(1, 0));
            addIfConfident(boxes, least, coordinates[i], isCentred, score, best - rows[i].data());
        }
        return boxes;
    };
    return BoxLayout{formatted("'{}' is taken as {}, and '{}' as class {}", evidence.nameOf(boxOutput),
                               isCentred ? "centres and sizes" : "corners", evidence.nameOf(scores),
                               lastIsNoObject ? "logits whose last is no object"
                               : areLogits    ? "logits"
                               : sumToOne     ? "probabilities whose first is the background"
                                              : "scores"),
                     boxOutput,
                     !areLogits,
                     read,
                     width - (sumToOne || lastIsNoObject ? 1 : 0),
                     sumToOne ? 1 : 0};
}

/// Returns the layout of torchvision and TensorFlow: one output of corners, one with a score for each box, and
/// optionally one with each box's class.
BoxLayout listLayout(const Evidence& evidence, size_t boxOutput, size_t scores, std::optional<size_t> labels) {
    const bool isCentred = statedForm(evidence) == BoxForm::Centres;
    const auto read = [=](const std::vector<Tensor>& outputs, float least) {
        std::vector<Box> boxes;
        const Rows coordinates(outputs[boxOutput], 4);
        const Rows confidences(outputs[scores], 1);
        const Rows classes(outputs[labels.value_or(scores)], 1);
        for (size_t i = 0; i < std::min({coordinates.size(), confidences.size(), classes.size()}); ++i)
            addIfConfident(boxes, least, coordinates[i], isCentred, confidences[i][0],
                           labels ? labelOf(classes[i][0]) : 0);
        return boxes;
    };
    return {formatted("'{}' is taken as {}, with the scores in '{}{}'", evidence.nameOf(boxOutput),
                      isCentred ? "centres and sizes" : "corners", evidence.nameOf(scores),
                      labels ? "' and the classes in '" + evidence.nameOf(*labels) : ""),
            boxOutput, false, read};
}

/// Detects a layout in which output `boxOutput` holds only coordinates, and other outputs hold the scores.
std::optional<BoxLayout> separateLayout(const Evidence& evidence, size_t boxOutput) {
    const Tensor& value = evidence.value(boxOutput);
    if ((value.rank() != 2 && value.rank() != 3) || value.dim(-1) != 4 || isYolo(statedForm(evidence)))
        return std::nullopt;
    if (value.rank() == 2 && !evidence.isAsked && !evidence.nameContains(boxOutput, {"box"})) return std::nullopt;
    const Shape leading(value.shape().begin(), value.shape().end() - 1);
    std::optional<size_t> scores;
    std::optional<size_t> labels;
    for (size_t other = 0; other < evidence.first.expected.size(); ++other) {
        const Tensor& beside = evidence.value(other);
        if (other == boxOutput || !beside.valid() || !isNumeric(beside.type())) continue;
        if (beside.shape() == leading) {
            const bool areLabels = !isFloat(beside.type()) || evidence.nameContains(other, {"label", "class"}) ||
                                   !Rows(beside, 1).all(areProbabilities);
            (areLabels && !evidence.nameContains(other, {"score"}) ? labels : scores) = other;
        } else if (beside.rank() == value.rank() && beside.size() > 0 &&
                   std::equal(leading.begin(), leading.end(), beside.shape().begin()) &&
                   (evidence.nameContains(other, {"score", "logit", "conf", "class", "cls", "label"}) ||
                    Rows(beside, 1).all(areProbabilities)) &&
                   !evidence.nameContains(other, {"box"})) {
            return classScoresLayout(evidence, boxOutput, other);
        }
    }
    if (!scores) return std::nullopt;
    BoxLayout layout = listLayout(evidence, boxOutput, *scores, labels);
    const auto isOrdered = [](const Box& box) { return box.right >= box.left && box.bottom >= box.top; };
    if (!std::ranges::all_of(layout.read(evidence.first.expected, kUsualBoxThreshold), isOrdered)) return std::nullopt;
    return layout;
}

/// Whether another output looks like a different level of the same feature pyramid. The detector has then not merged
/// its levels, so one output holds only some of the boxes.
bool hasOtherLevels(const Evidence& evidence, size_t boxOutput) {
    const Tensor& own = evidence.value(boxOutput);
    return std::ranges::any_of(evidence.outputs, [&](size_t other) {
        const Tensor& value = evidence.value(other);
        return value.rank() == own.rank() && value.dim(-1) == own.dim(-1) && value.shape() != own.shape();
    });
}

}  // namespace

bool mayGiveBoxes(const Model& model) {
    const auto mayBePicture = [&](TensorId id) {
        const Shape sizes = model[id].type.sizes();
        return !model[id].type.dims || sizes.size() == 4 || (sizes.size() == 3 && std::ranges::count(sizes, 3) > 0);
    };
    const auto mayHoldBoxes = [&](TensorId id) {
        const Shape sizes = model[id].type.sizes();
        return !model[id].type.dims || sizes.size() == 3 ||
               (sizes.size() == 2 && (sizes[1] < 0 || sizes[1] == 4 || sizes[1] == 6));
    };
    return Corrections::of(model).boxes != BoxForm::Auto ||
           (!Roles(model).sequence() && std::ranges::any_of(model.inputs(), mayBePicture) &&
            std::ranges::any_of(model.outputs(), mayHoldBoxes));
}

std::optional<BoxLayout> findBoxLayout(const Evidence& evidence) {
    const bool seesPictures = std::ranges::any_of(evidence.first.feed, [](const Tensor& input) {
        return input.rank() == 4 || (input.rank() == 3 && std::ranges::count(input.shape(), 3) > 0);
    });
    if (!evidence.isAsked && (!seesPictures || evidence.roles.find(Role::Tokens))) return std::nullopt;
    for (const auto find : {separateLayout, jointLayout})
        for (const size_t output : evidence.outputs)
            if (std::optional<BoxLayout> layout = find(evidence, output);
                layout && !hasOtherLevels(evidence, output) &&
                (statedForm(evidence) != BoxForm::Auto ||
                 !holdsUndecodedBoxes(evidence.model, evidence.model.outputs()[output])))
                return layout;
    return std::nullopt;
}

}  // namespace ql
