// Resamples the stored histogram to the few evenly spaced bins that a plot or a distance measure needs.
#pragma once

#include "core/quant/statistics/ranges.h"

namespace ql {

/// The edges of a histogram's bins.
struct BinGrid {
    std::vector<double> edges;
    bool ofMagnitudes = false;  // the bins count |x| instead of x
};

/// Returns about `bins` equal bins over the range. For values that are already quantized, pass their spacing as `step`:
/// each bin then holds the same number of levels, which avoids aliasing.
BinGrid linearGrid(Range range, int bins, double step = 0);

/// Whether the range is so narrow, relative to its distance from zero, that it spans only a few stored bins.
bool isNarrow(Range range);

/// Returns exactly `bins` equal bins, even if they are finer than the stored ones. Use it to count raw values.
BinGrid evenGrid(Range range, int bins);

/// Returns logarithmically spaced bins of |x| between two positive magnitudes.
BinGrid logarithmicGrid(Range magnitudes, int bins);

/// Returns the fraction of the finite values that falls in each bin. Zeros fall in no bin.
std::vector<double> sharesOn(const BinGrid& grid, const Statistics& statistics);

/// Returns the same fractions, counted from raw values. The grid's bins must be of equal width.
std::vector<double> sharesOn(const BinGrid& grid, const Tensor& values);

/// Returns the least and greatest non-zero magnitude, accurate to one stored bin. Some value must be non-zero.
Range magnitudesOf(const Statistics& statistics);

/// Returns the spacing between the values if they appear to be rounded to 8 bits or to BF16, and otherwise 0.
double combStep(const Statistics& statistics);

}  // namespace ql
