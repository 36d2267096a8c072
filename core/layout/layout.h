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

/// Boxes are numbered in an order in which every edge leads to a later one.
struct Edge {
    int from, to;
};

struct Drawing {
    std::vector<Rect> boxes;
    std::vector<std::vector<Point>> routes;  // for each edge; each leg that is not vertical lies between two rows
    Rect bounds;
};

/// No two boxes overlap, and no route passes through a box.
Drawing arrange(const std::vector<Size>& sizes, const std::vector<Edge>& edges);

}  // namespace ql::layout
