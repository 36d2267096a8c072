#include "core/metrics/detector.h"

#include <cmath>

namespace ql {
namespace {

/// Boxes of different classes do not overlap.
float iouOf(const Box& a, const Box& b) {
    const auto area = [](float width, float height) { return std::max(width, 0.0F) * std::max(height, 0.0F); };
    const float both = area(std::min(a.right, b.right) - std::max(a.left, b.left),
                            std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
    const float either = area(a.right - a.left, a.bottom - a.top) + area(b.right - b.left, b.bottom - b.top) - both;
    return a.label != b.label || either <= 0 ? 0 : both / either;
}

/// Returns the width and the height of the feed's picture, or ones if it has none.
std::pair<float, float> pictureSizeOf(const Feed& feed) {
    for (const int rank : {4, 3})
        for (const Tensor& input : feed) {
            if (input.rank() != rank) continue;
            const int last = input.dim(-1) <= 4 && input.dim(-3) > 4 ? -2 : -1;
            return {static_cast<float>(input.dim(last)), static_cast<float>(input.dim(last - 1))};
        }
    return {1, 1};
}

}  // namespace

Detector::Detector(BoxLayout layout, const Corrections& stated)
    : layout_(std::move(layout)),
      threshold_(static_cast<float>(stated.boxThreshold)),
      hasYFirst_(stated.boxes == BoxForm::CornersYx) {}

std::vector<Box> Detector::allBoxes(const Feed& feed, const std::vector<Tensor>& outputs) const {
    constexpr float kLeastProposal = 0.001F;  // thousands of proposals score lower, and none of them is right
    return boxesOf(feed, outputs, layout_.needsSuppression ? kLeastProposal : 0);
}

std::vector<Box> Detector::boxesOf(const Feed& feed, const std::vector<Tensor>& outputs, float least) const {
    constexpr size_t kMost = 300;
    constexpr float kSuppressionIou = 0.45F;
    constexpr float kLargestFraction = 4;  // a box may reach beyond the picture, but only pixels reach this far
    std::vector<Box> all = layout_.read(outputs, least);
    std::ranges::stable_sort(all, std::greater(), &Box::score);
    std::vector<Box> kept;
    for (const Box& box : all) {
        const auto hides = [&](const Box& stronger) { return iouOf(box, stronger) > kSuppressionIou; };
        if (kept.size() < kMost && box.right > box.left && box.bottom > box.top &&
            !(layout_.needsSuppression && std::ranges::any_of(kept, hides)))
            kept.push_back(box);
    }
    const bool arePixels =
        std::ranges::any_of(kept, [](const Box& box) { return std::max(box.right, box.bottom) > kLargestFraction; });
    const auto [width, height] = arePixels ? pictureSizeOf(feed) : std::pair(1.0F, 1.0F);
    for (Box& box : kept) {
        if (hasYFirst_) box = {box.top, box.left, box.bottom, box.right, box.score, box.label};
        box = {box.left / width, box.top / height, box.right / width, box.bottom / height, box.score, box.label};
    }
    return kept;
}

std::vector<TrueBox> Detector::objectsIn(const Annotations& sample) const {
    std::vector<TrueBox> objects = sample.boxes.at(0);
    const std::vector<int64_t>& ids = sample.categories;
    const int64_t end = layout_.firstClass + layout_.classes;
    if (!ids.empty()) {
        // A model has a class for each category in their order, as YOLO has, or uses their ids, as DETR does.
        const bool isByOrder = std::ssize(ids) == layout_.classes;
        const bool idsFit = layout_.classes > 0 ? ids.front() >= layout_.firstClass && ids.back() < end
                                                : ids.front() == 0 && ids.back() + 1 == std::ssize(ids);
        require(isByOrder || idsFit,
                "neither their names nor their ids tell which of the model's classes the {} categories are; give "
                "--class-names",
                ids.size());
        for (TrueBox& object : objects)
            object.label = isByOrder ? layout_.firstClass + object.label : ids[object.label];
    }
    for (const TrueBox& object : objects)
        require(layout_.classes == 0 || object.label < end, "an object has class {}, but the model's last is {}",
                object.label, end - 1);
    return objects;
}

BoxPairing::BoxPairing(std::vector<Box> reference, std::vector<Box> other)
    : wanted(std::move(reference)), got(std::move(other)), isFound(wanted.size()), isWanted(got.size()) {
    for (size_t i = 0; i < wanted.size(); ++i) {
        std::optional<size_t> best;
        float bestIou = 0;
        for (size_t j = 0; j < got.size(); ++j)
            if (const float iou = isWanted[j] ? 0 : iouOf(wanted[i], got[j]); iou >= kLeastIou && iou > bestIou)
                std::tie(best, bestIou) = std::pair(j, iou);
        if (!best) continue;
        isFound[i] = isWanted[*best] = true;
        ++found;
    }
}

}  // namespace ql
