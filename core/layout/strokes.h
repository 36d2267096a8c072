// Converts the routes of edges to strokes, so that a line which several edges share is drawn only once.
#pragma once

#include "core/layout/layout.h"

namespace ql::layout {

struct Stroke {
    Point from, to;  // straight if they share x or y, else a curve that starts and ends downwards
    int source;      // the box that all edges along this stroke leave, or -1 if they differ
    int target;      // the box that all edges along this stroke enter, or -1 if they differ
    bool hasArrow = false;
};

/// Returns the strokes that draw all the edges. The edges that leave one box share their vertical trunk. Where many
/// edges leave or enter a box, they also share a horizontal bus.
std::vector<Stroke> strokesOf(const Drawing& drawing, const std::vector<Edge>& edges);

}  // namespace ql::layout
