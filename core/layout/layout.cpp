// A layered layout in four phases:
//  1. Rank: assign each box to a row by the longest path to it. A box that has more outgoing than incoming edges then
//     moves down to the row just above its nearest reader.
//  2. Chain: the edges from a box that skip a row share one vertical line, its trunk. Boxes and trunks are linked into
//     straight vertical chains, along the longest paths first. Unlike in a classic Sugiyama layout, an edge gets no
//     dummy node in each row that it passes, so a mask that every layer reads costs only one item.
//  3. Place: put the longest chain in the middle. Then, shortest first, put each chain that is connected to a placed
//     chain against the left or right outline of all that is placed. This keeps a residual edge beside its block.
//  4. Route: edges move sideways only in the gaps between rows.
// Phases 1, 2 and 4 cost no more than sorting the edges. Phase 3 also costs the total length of the chains, in rows.
#include "core/layout/layout.h"

#include <ranges>

#include <algorithm>
#include <cmath>
#include <queue>

namespace ql::layout {
namespace {

constexpr double kColumnGap = 22;
constexpr double kTrunkWidth = 4;
constexpr double kRowGap = 30;

/// A box or a trunk. A trunk is the vertical line shared by a box's long edges, which are those that skip a row. In the
/// list of items, the trunks come after all the boxes.
struct Item {
    int first, last;  // the first and the last row that the item occupies
    double width;
    int above = -1, below = -1;  // the adjacent items in the item's chain, or -1
    int chain = -1;
    std::vector<int> neighbours;
};

/// A run of items in consecutive rows that are all centred on the same x.
struct Chain {
    std::vector<int> items;
    int rows = 0;
    bool isPlaced = false;
    double x = 0;
};

std::vector<int> rankBoxes(size_t count, const std::vector<Edge>& edges) {
    std::vector<std::vector<int>> readers(count);
    std::vector<size_t> sources(count);
    for (const Edge& edge : edges) {
        readers[edge.from].push_back(edge.to);
        ++sources[edge.to];
    }
    std::vector<int> ranks(count);
    for (size_t box = 0; box < count; ++box)
        for (const int reader : readers[box]) ranks[reader] = std::max(ranks[reader], ranks[box] + 1);
    for (size_t box = count; box-- > 0;)
        if (readers[box].size() > sources[box])
            ranks[box] = ranks[std::ranges::min(readers[box], {}, [&](int reader) { return ranks[reader]; })] - 1;
    return ranks;
}

class Arranger {
public:
    Arranger(const std::vector<Size>& sizes, const std::vector<Edge>& edges)
        : sizes_(sizes), edges_(edges), trunks_(sizes.size(), -1) {
        for (const int rank : rankBoxes(sizes.size(), edges))
            items_.push_back({rank, rank, sizes[items_.size()].width});
        rows_ = std::ranges::max(items_, {}, &Item::last).last + 1;
        for (const Edge& edge : edges) {
            if (!isLong(edge)) continue;
            if (trunks_[edge.from] < 0) {
                trunks_[edge.from] = static_cast<int>(items_.size());
                items_.push_back({items_[edge.from].last + 1, 0, kTrunkWidth});
            }
            items_[trunks_[edge.from]].last = std::max(items_[trunks_[edge.from]].last, items_[edge.to].first - 1);
        }
        linkChains();
        placeChains();
    }

    Drawing draw() const {
        const auto [tops, bottoms] = measureRows();
        Drawing drawing;
        for (int box = 0; box < std::ssize(sizes_); ++box)
            drawing.boxes.push_back(
                {xOf(box) - sizes_[box].width / 2, tops[items_[box].first], sizes_[box].width, sizes_[box].height});
        for (const Edge& edge : edges_) {
            const int row = items_[edge.from].first;
            const int end = items_[edge.to].first;
            std::vector<Point> route{{xOf(edge.from), tops[row] + sizes_[edge.from].height},
                                     {xOf(edge.from), bottoms[row]}};
            if (isLong(edge))
                route.insert(route.end(),
                             {{xOf(trunks_[edge.from]), tops[row + 1]}, {xOf(trunks_[edge.from]), bottoms[end - 1]}});
            const double reach = sizes_[edge.to].width * 0.3;  // edges from the sides enter on their side
            route.push_back({xOf(edge.to) + std::clamp(route.back().x - xOf(edge.to), -reach, reach), tops[end]});
            drawing.routes.push_back(std::move(route));
        }
        const double left = std::ranges::min(left_);
        drawing.bounds = {left, 0, std::ranges::max(right_) - left, bottoms.back()};
        return drawing;
    }

private:
    bool isLong(const Edge& edge) const { return items_[edge.to].first > items_[edge.from].first + 1; }
    double xOf(int item) const { return chains_[items_[item].chain].x; }

    void linkChains() {
        std::vector<Edge> ordered = edges_;
        std::ranges::stable_sort(ordered, {}, &Edge::from);
        std::vector<int> before(sizes_.size());  // the length of the longest path to each box
        std::vector<int> after(sizes_.size());
        for (const Edge& edge : ordered) before[edge.to] = std::max(before[edge.to], before[edge.from] + 1);
        for (const Edge& edge : std::views::reverse(ordered))
            after[edge.from] = std::max(after[edge.from], after[edge.to] + 1);
        std::ranges::stable_sort(ordered, std::greater(),
                                 [&](const Edge& edge) { return before[edge.from] + after[edge.to]; });
        const auto link = [&](int upper, int lower) {
            items_[upper].neighbours.push_back(lower);
            items_[lower].neighbours.push_back(upper);
            if (items_[upper].below >= 0 || items_[lower].above >= 0 || items_[upper].last + 1 != items_[lower].first)
                return;
            items_[upper].below = lower;
            items_[lower].above = upper;
        };
        for (const Edge& edge : ordered) {
            if (isLong(edge)) link(edge.from, trunks_[edge.from]);
            link(isLong(edge) ? trunks_[edge.from] : edge.from, edge.to);
        }
        for (int top = 0; top < std::ssize(items_); ++top) {
            if (items_[top].above >= 0) continue;
            Chain& chain = chains_.emplace_back();
            for (int item = top; item >= 0; item = items_[item].below) {
                items_[item].chain = static_cast<int>(chains_.size()) - 1;
                chain.items.push_back(item);
                chain.rows = items_[item].last - items_[top].first + 1;
            }
        }
    }

    void placeChains() {
        left_.assign(rows_, HUGE_VAL);
        right_.assign(rows_, -HUGE_VAL);
        std::vector<std::pair<int, int>> starts;  // (-rows, chain), so that the longest chain sorts first
        starts.reserve(chains_.size());
        for (int chain = 0; chain < std::ssize(chains_); ++chain) starts.emplace_back(-chains_[chain].rows, chain);
        std::ranges::sort(starts);
        std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> touching;
        for (const auto& start : starts) {
            for (touching.push(start); !touching.empty();) {
                Chain& chain = chains_[touching.top().second];
                touching.pop();
                if (chain.isPlaced) continue;
                place(chain);
                for (const int item : chain.items)
                    for (const int neighbour : items_[item].neighbours)
                        if (const int other = items_[neighbour].chain; !chains_[other].isPlaced)
                            touching.emplace(chains_[other].rows, other);
            }
        }
    }

    void place(Chain& chain) {
        double total = 0;
        int anchors = 0;
        double leftmost = HUGE_VAL;  // where the chain's centre would go on each side
        double rightmost = -HUGE_VAL;
        for (const int index : chain.items) {
            const Item& item = items_[index];
            for (const int neighbour : item.neighbours) {
                if (!chains_[items_[neighbour].chain].isPlaced) continue;
                total += xOf(neighbour);
                ++anchors;
            }
            for (int row = item.first; row <= item.last; ++row) {
                leftmost = std::min(leftmost, left_[row] - kColumnGap - item.width / 2);
                rightmost = std::max(rightmost, right_[row] + kColumnGap + item.width / 2);
            }
        }
        const double idealX = anchors > 0 ? total / anchors : 0;
        chain.x = idealX - leftmost < rightmost - idealX - 1 ? std::min(idealX, leftmost) : std::max(idealX, rightmost);
        chain.isPlaced = true;
        for (const int index : chain.items) {
            for (int row = items_[index].first; row <= items_[index].last; ++row) {
                left_[row] = std::min(left_[row], chain.x - items_[index].width / 2);
                right_[row] = std::max(right_[row], chain.x + items_[index].width / 2);
            }
        }
    }

    /// Returns the y of each row's top and bottom. The gap after a row grows with the horizontal distance that edges
    /// cross in it.
    std::pair<std::vector<double>, std::vector<double>> measureRows() const {
        std::vector<double> heights(rows_);
        std::vector<double> shifts(rows_);
        for (size_t box = 0; box < sizes_.size(); ++box)
            heights[items_[box].first] = std::max(heights[items_[box].first], sizes_[box].height);
        const auto cross = [&](int row, int from, int to) {
            shifts[row] = std::max(shifts[row], std::abs(xOf(from) - xOf(to)));
        };
        for (const Edge& edge : edges_) {
            const int via = isLong(edge) ? trunks_[edge.from] : edge.from;
            cross(items_[edge.from].first, edge.from, via);
            cross(items_[edge.to].first - 1, via, edge.to);
        }
        std::vector<double> tops;
        std::vector<double> bottoms;
        for (int row = 0; row < rows_; ++row) {
            tops.push_back(row == 0 ? 0 : bottoms.back() + kRowGap + std::round(std::sqrt(shifts[row - 1]) * 1.2));
            bottoms.push_back(tops.back() + heights[row]);
        }
        return {tops, bottoms};
    }

    const std::vector<Size>& sizes_;
    const std::vector<Edge>& edges_;
    std::vector<Item> items_;
    std::vector<int> trunks_;  // the item that is each box's trunk, or -1
    std::vector<Chain> chains_;
    int rows_ = 0;
    std::vector<double> left_, right_;  // for each row, the left and right limits of all that is placed
};

}  // namespace

Drawing arrange(const std::vector<Size>& sizes, const std::vector<Edge>& edges) {
    return sizes.empty() ? Drawing() : Arranger(sizes, edges).draw();
}

}  // namespace ql::layout
