#pragma once

#include <optional>

#include "core/quant/statistics/rebin.h"

namespace ql {

/// Distances between two histograms, computed after both are rebinned to one grid.
struct Distances {
    double jensenShannon;      // the distance, in base 2: from 0 to 1
    double kolmogorovSmirnov;  // the largest gap between the cumulative distributions
    double wasserstein;        // in the tensor's own units
    Range span;                // the range that the grid covers
    int64_t bins;
};

/// Returns a grid of about `bins` equal bins that covers both histograms. The bins are no narrower than the coarser
/// side's quantization step. `step` is the step of `b`, or 0 to estimate it from the histogram.
BinGrid sharedGrid(const Statistics& a, const Statistics& b, int bins, double step = 0);

/// Returns nullopt unless both sides have finite values. Exact zeros are included in the distributions. `step` is as
/// for sharedGrid().
std::optional<Distances> distancesBetween(const Statistics& a, const Statistics& b, double step = 0);

}  // namespace ql
