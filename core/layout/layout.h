// Lays a directed acyclic graph out from the top down: sizes and edges in, positions and polylines out.
#pragma once

#include <vector>

namespace ql::layout {

struct Point {
    double x, y;
};

struct Rect {
    double x = 0, y = 0, width = 0, height = 0;
};

struct Size {
    double width, height;
};

/// An edge between two boxes, by index. Boxes must be numbered in topological order, so that `from` < `to`.
struct Edge {
    int from, to;
};

struct Drawing {
    std::vector<Rect> boxes;
    /// A polyline for each edge. Every segment that is not vertical lies in the gap between two rows.
    std::vector<std::vector<Point>> routes;
    Rect bounds;
};

/// Lays out boxes of the given sizes. No two boxes overlap, and no route passes through a box.
Drawing arrange(const std::vector<Size>& sizes, const std::vector<Edge>& edges);

}  // namespace ql::layout
