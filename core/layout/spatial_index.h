#pragma once

#include <algorithm>

#include "core/layout/layout.h"

namespace ql::layout {

/// Finds the rectangles that intersect an area. It is a bounding volume hierarchy, in which each node's rectangles are
/// split in half along the longer side of their bounds.
class SpatialIndex {
public:
    SpatialIndex() = default;
    explicit SpatialIndex(const std::vector<Rect>& rects);

    /// Returns the indices of the rectangles that intersect `area`, in no particular order. A cluster whose bounds are
    /// smaller than `grain` in both directions is represented by just one of its rectangles.
    std::vector<int> find(const Rect& area, double grain = 0) const;

private:
    struct Entry {
        Rect rect;
        int number;
    };

    void build(size_t node, size_t first, size_t last);
    void search(size_t node, size_t first, size_t last, const Rect& area, double grain, std::vector<int>& found) const;

    std::vector<Entry> entries_;
    std::vector<Rect> bounds_;  // node n has the children 2n + 1 and 2n + 2
};

}  // namespace ql::layout
