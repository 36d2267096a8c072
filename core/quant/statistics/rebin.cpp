#include "core/quant/statistics/rebin.h"

#include "core/quant/statistics/distribution.h"

namespace ql {

BinGrid linearGrid(Range range, int bins, double step) {
    const double size = std::max(std::abs(range.low), std::abs(range.high));
    const double span = std::max({range.high - range.low, size / 16, 1e-38});  // no finer than the stored bins allow
    double width = span / bins;
    double first = (range.low + range.high - span) / 2;
    if (step > width / 64) {
        width = std::ceil(width / step) * step;
        first = (std::round(first / step) - 0.5) * step;
    }
    BinGrid grid{{first}};
    const int count = static_cast<int>(std::ceil((std::max(range.high, first + span) - first) / width - 1e-9));
    for (int i = 1; i <= std::max(count, 1); ++i) grid.edges.push_back(first + i * width);
    return grid;
}

bool isNarrow(Range range) {
    return range.low < range.high && range.high - range.low < std::max(-range.low, range.high) / 8;
}

BinGrid evenGrid(Range range, int bins) {
    BinGrid grid;
    for (int i = 0; i <= bins; ++i)
        grid.edges.push_back(std::lerp(range.low, range.high, static_cast<double>(i) / bins));
    return grid;
}

BinGrid logarithmicGrid(Range magnitudes, int bins) {
    const double ratio = std::max(magnitudes.high / magnitudes.low, 2.0);
    BinGrid grid{.ofMagnitudes = true};
    for (int i = 0; i <= bins; ++i)
        grid.edges.push_back(magnitudes.low * std::pow(ratio, static_cast<double>(i) / bins));
    return grid;
}

std::vector<double> sharesOn(const BinGrid& grid, const Statistics& statistics) {
    const Distribution values(statistics);
    std::vector<double> shares;
    for (size_t i = 1; i < grid.edges.size(); ++i) {
        const double low = grid.edges[i - 1];
        const double high = grid.edges[i];
        const double count =
            values.between(low, high).count + (grid.ofMagnitudes ? values.between(-high, -low).count : 0);
        shares.push_back(count / static_cast<double>(std::max<uint64_t>(statistics.count, 1)));
    }
    return shares;
}

std::vector<double> sharesOn(const BinGrid& grid, const Tensor& values) {
    std::vector<double> shares(grid.edges.size() - 1);
    const double low = grid.edges.front();
    const double density = static_cast<double>(shares.size()) / (grid.edges.back() - low);
    const Tensor floats = values.to(DType::Float32);
    double finite = 0;
    for (const float value : floats.span<const float>()) {
        finite += std::isfinite(value) ? 1 : 0;
        if (value != 0 && value >= low && value <= grid.edges.back())
            ++shares[std::min(static_cast<size_t>((value - low) * density), shares.size() - 1)];
    }
    for (double& share : shares) share /= std::max(finite, 1.0);
    return shares;
}

Range magnitudesOf(const Statistics& statistics) {
    double least = HUGE_VAL;
    for (const Bin& bin : statistics.bins) least = std::min({least, std::abs(bin.lower()), std::abs(bin.upper())});
    return {std::max(least, 1e-45), std::max(statistics.magnitude(), 1e-45)};
}

double combStep(const Statistics& statistics) {
    constexpr size_t kLevels = 256;
    const std::vector<Bin>& bins = statistics.bins;
    if (bins.size() < 8 || statistics.count - statistics.zeros < 8 * bins.size()) return 0;
    if (bins.size() > kLevels) {
        // BF16 has one bit of mantissa fewer than the bins, so it fills every other one.
        const bool isBFloat16 =
            std::ranges::all_of(bins, [](const Bin& bin) { return (bin.key % 2 == 0) == (bin.key >= kBinKeys / 2); });
        return isBFloat16 ? std::ldexp(1.0, std::ilogb(statistics.magnitude()) - 7) : 0;
    }
    std::vector<double> gaps;
    for (size_t i = 1; i < bins.size(); ++i) gaps.push_back(bins[i].centre() - bins[i - 1].centre());
    std::ranges::sort(gaps);
    const double span = statistics.max - statistics.min;
    return span / std::max(std::round(span / gaps[gaps.size() / 2]), 1.0);
}

}  // namespace ql
