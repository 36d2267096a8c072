// From the stored histogram to the few even bins that a plot or a distance needs.
#pragma once

#include "core/quant/statistics/ranges.h"

namespace ql {

/// The edges of a histogram's bins.
struct BinGrid {
    std::vector<double> edges;
    bool ofMagnitudes = false;  // it bins |x|
};

/// About `bins` bins over the range. Rounded values lie on a comb: given its `step`, each bin holds equally many teeth.
BinGrid linearGrid(Range range, int bins, double step = 0);

/// Whether the range is so narrow, for its distance from zero, that it spans only a few stored bins.
bool isNarrow(Range range);

/// Exactly `bins` bins over the range, however fine: for values that are counted one by one.
BinGrid evenGrid(Range range, int bins);

/// Bins of |x| that are even on a logarithmic axis, between two positive magnitudes.
BinGrid logarithmicGrid(Range magnitudes, int bins);

/// The share of the finite values in each bin. Zeros are in none.
std::vector<double> sharesOn(const BinGrid& grid, const Statistics& statistics);

/// The share in each bin of an even grid, counted from the values themselves.
std::vector<double> sharesOn(const BinGrid& grid, const Tensor& values);

/// The least and greatest non-zero magnitude, to the width of a bin. There must be one.
Range magnitudesOf(const Statistics& statistics);

/// The spacing of the values, if they look rounded to 8 bits or to BF16; else 0.
double combStep(const Statistics& statistics);

}  // namespace ql
