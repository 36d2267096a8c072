#include "core/compare/distances.h"

#include <numeric>

namespace ql {
namespace {

std::vector<double> sharesWithZeros(const BinGrid& grid, const Statistics& statistics) {
    BinGrid open = grid;  // the outer bins become unbounded, so that a value on an outer edge counts
    open.edges.front() = -HUGE_VAL;
    open.edges.back() = HUGE_VAL;
    std::vector<double> shares = sharesOn(open, statistics);
    shares[std::ranges::upper_bound(open.edges, 0.0) - open.edges.begin() - 1] += statistics.zeroShare();
    return shares;
}

}  // namespace

BinGrid sharedGrid(const Statistics& a, const Statistics& b, int bins, double step) {
    return linearGrid({std::min(a.min, b.min), std::max(a.max, b.max)}, bins,
                      std::max(combStep(a), step > 0 ? step : combStep(b)));
}

std::optional<Distances> distancesBetween(const Statistics& a, const Statistics& b, double step) {
    constexpr int kBins = 128;
    if (a.count == 0 || b.count == 0) return std::nullopt;
    const BinGrid grid = sharedGrid(a, b, kBins, step);
    const std::vector<double> p = sharesWithZeros(grid, a);
    const std::vector<double> q = sharesWithZeros(grid, b);
    const auto information = [](double share, double mean) { return share > 0 ? share * std::log2(share / mean) : 0; };
    Distances result{0, 0, 0, {grid.edges.front(), grid.edges.back()}, std::ssize(p)};
    double gap = 0;
    for (size_t i = 0; i < p.size(); ++i) {
        result.jensenShannon += (information(p[i], (p[i] + q[i]) / 2) + information(q[i], (p[i] + q[i]) / 2)) / 2;
        gap += p[i] - q[i];
        result.kolmogorovSmirnov = std::max(result.kolmogorovSmirnov, std::abs(gap));
        result.wasserstein += std::abs(gap) * (grid.edges[1] - grid.edges[0]);
    }
    result.jensenShannon = std::sqrt(std::max(result.jensenShannon, 0.0));
    return result;
}

}  // namespace ql
