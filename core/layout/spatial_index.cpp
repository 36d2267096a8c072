#include "core/layout/spatial_index.h"

#include <cmath>

namespace ql::layout {
namespace {

constexpr size_t kLeafSize = 4;

bool intersect(const Rect& a, const Rect& b) {
    return a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
}

}  // namespace

SpatialIndex::SpatialIndex(const std::vector<Rect>& rects) : bounds_(rects.size() + 1) {
    entries_.reserve(rects.size());
    for (const Rect& rect : rects) entries_.push_back({rect, static_cast<int>(entries_.size())});
    if (!rects.empty()) build(0, 0, rects.size());
}

void SpatialIndex::build(size_t node, size_t first, size_t last) {
    Point least{HUGE_VAL, HUGE_VAL};
    Point greatest{-HUGE_VAL, -HUGE_VAL};
    for (size_t i = first; i < last; ++i) {
        const Rect& rect = entries_[i].rect;
        least = {std::min(least.x, rect.x), std::min(least.y, rect.y)};
        greatest = {std::max(greatest.x, rect.x + rect.width), std::max(greatest.y, rect.y + rect.height)};
    }
    bounds_[node] = {least.x, least.y, greatest.x - least.x, greatest.y - least.y};
    if (last - first <= kLeafSize) return;
    const size_t middle = (first + last) / 2;
    const bool isWide = bounds_[node].width > bounds_[node].height;
    std::nth_element(entries_.data() + first, entries_.data() + middle, entries_.data() + last,
                     [isWide](const Entry& a, const Entry& b) {
                         return isWide ? 2 * a.rect.x + a.rect.width < 2 * b.rect.x + b.rect.width
                                       : 2 * a.rect.y + a.rect.height < 2 * b.rect.y + b.rect.height;
                     });
    build(2 * node + 1, first, middle);
    build(2 * node + 2, middle, last);
}

void SpatialIndex::search(size_t node, size_t first, size_t last, const Rect& area, double grain,
                          std::vector<int>& found) const {
    if (!intersect(bounds_[node], area)) return;
    if (std::max(bounds_[node].width, bounds_[node].height) < grain) {
        found.push_back(entries_[first].number);
    } else if (last - first > kLeafSize) {
        search(2 * node + 1, first, (first + last) / 2, area, grain, found);
        search(2 * node + 2, (first + last) / 2, last, area, grain, found);
    } else {
        for (size_t i = first; i < last; ++i)
            if (intersect(entries_[i].rect, area)) found.push_back(entries_[i].number);
    }
}

std::vector<int> SpatialIndex::find(const Rect& area, double grain) const {
    std::vector<int> found;
    if (!entries_.empty()) search(0, 0, entries_.size(), area, grain, found);
    return found;
}

}  // namespace ql::layout
