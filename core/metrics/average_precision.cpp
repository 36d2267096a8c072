#include "core/metrics/average_precision.h"

namespace ql {
namespace {

/// For a crowd, it is the share of the box that lies inside.
double overlapOf(const Box& box, const TrueBox& object) {
    const double width = std::min<double>(box.right, object.right) - std::max<double>(box.left, object.left);
    const double height = std::min<double>(box.bottom, object.bottom) - std::max<double>(box.top, object.top);
    if (box.label != object.label || width <= 0 || height <= 0) return 0;
    const double own = static_cast<double>(box.right - box.left) * (box.bottom - box.top);
    const double theirs = (object.right - object.left) * (object.bottom - object.top);
    return width * height / (object.isCrowd ? own : own + theirs - width * height);
}

/// Returns the mean over the recalls 0, 0.01, …, 1 of the best precision at that recall or a higher one.
double averagePrecision(const PictureMatches::OfClass& sorted, size_t iou) {
    constexpr int kSteps = 100;
    std::vector<double> precisions;  // at each right box
    double seen = 0;
    for (const PictureMatches::Match& box : sorted.boxes) {
        if (box.isIgnored[iou]) continue;
        ++seen;
        if (box.isRight[iou]) precisions.push_back(static_cast<double>(precisions.size() + 1) / seen);
    }
    for (size_t i = precisions.size(); i-- > 1;) precisions[i - 1] = std::max(precisions[i - 1], precisions[i]);
    double sum = 0;
    size_t next = 0;
    for (int step = 0; step <= kSteps; ++step) {
        // The product rounds as NumPy's linspace does, so a recall that equals a step counts as in COCO's own code.
        while (next < precisions.size() &&
               static_cast<double>(next + 1) / static_cast<double>(sorted.objects) < step * (1.0 / kSteps))
            ++next;
        if (next < precisions.size()) sum += precisions[next];
    }
    return sum / (kSteps + 1);
}

}  // namespace

PictureMatches::PictureMatches(const std::vector<Box>& boxes, std::vector<TrueBox> objects) {
    constexpr size_t kMostOfAClass = 100;
    std::ranges::stable_partition(objects, [](const TrueBox& object) { return !object.isCrowd; });
    for (const TrueBox& object : objects) classes[object.label].objects += object.isCrowd ? 0 : 1;
    std::vector<std::bitset<kIous>> isTaken(objects.size());
    std::vector<double> overlaps(objects.size());
    for (const Box& box : boxes) {
        if (classes[box.label].boxes.size() == kMostOfAClass) continue;
        Match& match = classes[box.label].boxes.emplace_back(Match{box.score});
        std::ranges::transform(objects, overlaps.begin(), std::bind_front(overlapOf, box));
        for (size_t iou = 0; iou < kIous; ++iou) {
            std::optional<size_t> best;
            double least = 0.5 + 0.05 * static_cast<double>(iou);
            for (size_t i = 0; i < objects.size(); ++i) {
                if (best && !objects[*best].isCrowd && objects[i].isCrowd) break;  // an object wins over any crowd
                if (overlaps[i] >= least && (objects[i].isCrowd || !isTaken[i][iou]))
                    std::tie(best, least) = std::pair(i, overlaps[i]);
            }
            if (!best) continue;
            isTaken[*best][iou] = true;
            (objects[*best].isCrowd ? match.isIgnored : match.isRight)[iou] = true;
        }
    }
}

double meanAveragePrecision(const std::vector<const PictureMatches*>& pictures) {
    std::map<int64_t, PictureMatches::OfClass> classes;
    for (const PictureMatches* picture : pictures)
        for (const auto& [label, own] : picture->classes) {
            classes[label].objects += own.objects;
            std::ranges::copy(own.boxes, std::back_inserter(classes[label].boxes));
        }
    std::erase_if(classes, [](const auto& entry) { return entry.second.objects == 0; });
    double sum = 0;
    for (auto& [label, all] : classes) {
        std::ranges::stable_sort(all.boxes, std::greater(), &PictureMatches::Match::score);
        for (size_t iou = 0; iou < PictureMatches::kIous; ++iou) sum += averagePrecision(all, iou);
    }
    return classes.empty() ? 0 : 100 * sum / static_cast<double>(classes.size() * PictureMatches::kIous);
}

}  // namespace ql
