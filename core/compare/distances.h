#pragma once

#include <optional>

#include "core/quant/statistics/rebin.h"

namespace ql {

/// Between two distributions, on a grid that both share.
struct Distances {
    double jensenShannon;      // the distance, in base 2: from 0 to 1
    double kolmogorovSmirnov;  // the greatest gap between the cumulative shares
    double wasserstein;        // in the tensor's own units
    Range span;                // of the grid
    int64_t bins;
};

/// About `bins` even bins over both, no finer than the coarser side's rounding. `step` is that, where it is known.
BinGrid sharedGrid(const Statistics& a, const Statistics& b, int bins, double step = 0);

/// Nothing unless both have finite values. Zeros count.
std::optional<Distances> distancesBetween(const Statistics& a, const Statistics& b, double step = 0);

}  // namespace ql
