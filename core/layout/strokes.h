// From routes to the strokes that draw them, each once.
#pragma once

#include "core/layout/layout.h"

namespace ql::layout {

struct Stroke {
    Point from, to;  // straight if they share x or y, else a curve that starts and ends downwards
    int source;      // the box that all its edges leave, or -1
    int target;      // the box that all its edges enter, or -1
    bool hasArrow = false;
};

/// The edges of one box share their trunk. Where many leave or enter a box, they share a horizontal bus too.
std::vector<Stroke> strokesOf(const Drawing& drawing, const std::vector<Edge>& edges);

}  // namespace ql::layout
