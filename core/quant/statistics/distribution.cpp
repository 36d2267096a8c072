#include "core/quant/statistics/distribution.h"

#include <ranges>

namespace ql {
namespace {

/// Returns `sums` plus the sums of `count` values that are uniform between `near` and `far`.
Distribution::Sums plusUniform(const Distribution::Sums& sums, double near, double far, double count) {
    return {sums.count + count, sums.first + count * (near + far) / 2,
            sums.second + count * (near * near + near * far + far * far) / 3};
}

}  // namespace

Distribution::Distribution(const Statistics& statistics) : zeros_(static_cast<double>(statistics.zeros)) {
    const auto append = [&](std::vector<Piece>& side, const Bin& bin) {
        const double low = std::abs(std::clamp(bin.lower(), statistics.min, statistics.max));
        const double high = std::abs(std::clamp(bin.upper(), statistics.min, statistics.max));
        const Sums before = side.empty()
                                ? Sums()
                                : plusUniform(side.back().before, side.back().near, side.back().far, side.back().count);
        side.push_back({std::min(low, high), std::max(low, high), static_cast<double>(bin.count), before});
    };
    for (const Bin& bin : statistics.bins)
        if (bin.key >= kBinKeys / 2) append(positive_, bin);
    for (const Bin& bin : std::views::reverse(statistics.bins))
        if (bin.key < kBinKeys / 2) append(negative_, bin);
}

Distribution::Sums Distribution::fromZero(double point) const {
    const std::vector<Piece>& side = point < 0 ? negative_ : positive_;
    const double size = std::abs(point);
    const auto after = std::ranges::upper_bound(side, size, {}, &Piece::near);
    if (after == side.begin()) return {};
    const Piece& piece = *(after - 1);
    const double share = size >= piece.far ? 1 : (size - piece.near) / (piece.far - piece.near);
    const Sums sums = plusUniform(piece.before, piece.near, std::min(size, piece.far), piece.count * share);
    return point < 0 ? Sums{-sums.count, sums.first, -sums.second} : sums;
}

double Distribution::quantile(double share) const {
    const double negatives = -fromZero(-HUGE_VAL).count;
    const double rank = share * (negatives + zeros_ + fromZero(HUGE_VAL).count);
    const bool isNegative = rank < negatives;
    const std::vector<Piece>& side = isNegative ? negative_ : positive_;
    const double outwards = isNegative ? negatives - rank : rank - negatives - zeros_;
    if (side.empty() || outwards < 0 || (outwards == 0 && zeros_ > 0)) return 0;
    const Piece& piece = *std::ranges::partition_point(
        side.begin(), side.end() - 1, [&](const Piece& each) { return each.before.count + each.count < outwards; });
    const double size =
        piece.near + (piece.far - piece.near) * std::min(1.0, (outwards - piece.before.count) / piece.count);
    return isNegative ? -size : size;
}

}  // namespace ql
