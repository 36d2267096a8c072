#pragma once

#include <algorithm>

#include "core/layout/layout.h"

namespace ql::layout {

/// Finds the rectangles that touch an area: a tree of bounds, each split in half across its longer side.
class SpatialIndex {
public:
    SpatialIndex() = default;
    explicit SpatialIndex(const std::vector<Rect>& rects);

    /// Their numbers, in no order. Of a cluster that is smaller than `grain` each way, only one.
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
