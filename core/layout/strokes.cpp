#include "core/layout/strokes.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace ql::layout {
namespace {

constexpr int kMaxEdgesWithoutBus = 12;

class StrokeMerger {
public:
    /// Adds a stroke, or merges it with an earlier stroke along the same line. The two must have the same source if
    /// `sharesSource`, and the same target otherwise.
    void add(Stroke stroke, bool sharesSource) {
        const Point from = stroke.from;
        const Point to = stroke.to;
        if (from.x == to.x && from.y == to.y) return;
        const bool isHorizontal = from.y == to.y;
        if (isHorizontal && from.x > to.x) std::swap(stroke.from, stroke.to);
        const Identity identity{sharesSource ? stroke.source : -1 - stroke.target, from.y,
                                isHorizontal ? HUGE_VAL : from.x, isHorizontal || from.x == to.x ? HUGE_VAL : to.x,
                                stroke.hasArrow};
        const auto [entry, isNew] = known_.try_emplace(identity, strokes.size());
        if (isNew) return strokes.push_back(stroke);
        Stroke& shared = strokes[entry->second];
        shared.from.x = std::min(shared.from.x, stroke.from.x);
        shared.to = {std::max(shared.to.x, stroke.to.x), std::max(shared.to.y, stroke.to.y)};
        if (shared.source != stroke.source) shared.source = -1;
        if (shared.target != stroke.target) shared.target = -1;
    }

    std::vector<Stroke> strokes;

private:
    using Identity = std::tuple<int, double, double, double, bool>;
    std::map<Identity, size_t> known_;
};

}  // namespace

std::vector<Stroke> strokesOf(const Drawing& drawing, const std::vector<Edge>& edges) {
    std::vector<int> leaving(drawing.boxes.size());  // counts only the edges to the next row
    std::vector<int> entering(drawing.boxes.size());
    const auto isShort = [&](size_t edge) { return drawing.routes[edge].size() == 3; };
    for (size_t i = 0; i < edges.size(); ++i) {
        leaving[edges[i].from] += isShort(i) ? 1 : 0;
        ++entering[edges[i].to];
    }
    StrokeMerger merger;
    for (size_t i = 0; i < edges.size(); ++i) {
        const auto [source, target] = edges[i];
        const std::vector<Point>& route = drawing.routes[i];
        for (size_t k = 1; k + 1 < route.size(); ++k) merger.add({route[k - 1], route[k], source, target}, true);
        const Point from = route[route.size() - 2];
        const bool fansOut = isShort(i) && leaving[source] > kMaxEdgesWithoutBus;
        if (!fansOut && entering[target] <= kMaxEdgesWithoutBus) {
            merger.strokes.push_back({from, route.back(), source, target, true});
            continue;
        }
        const Point to{drawing.boxes[target].x + drawing.boxes[target].width / 2, route.back().y};
        const double bus = std::lerp(from.y, to.y, fansOut ? 0.55 : 0.7);
        merger.add({from, {from.x, bus}, source, target}, true);
        merger.add({{from.x, bus}, {to.x, bus}, source, target}, fansOut);
        merger.add({{to.x, bus}, to, source, target, true}, false);
    }
    return std::move(merger.strokes);
}

}  // namespace ql::layout
