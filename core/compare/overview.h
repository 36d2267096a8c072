#pragma once
// The distributions of many tensors side by side, each reduced to a few percentiles.

#include "core/compare/comparison.h"

namespace ql {

struct Spread {
    /// The share of the values that each band holds, the outermost first.
    static constexpr std::array kShares{1.0, 0.999, 0.9, 0.5};
    static constexpr std::array<std::string_view, kShares.size()> kTitles{"all", "99.9%", "90%", "50%"};

    /// Returns nothing unless some finite value is not zero.
    static std::optional<Spread> of(const TensorRecord& record);

    /// Whether the greatest magnitude is 16 times that of the 99.9th percentile, or of the median channel. A few values
    /// then take half the bits of INT8. The huge numbers of a mask do not count.
    bool hasOutliers() const;

    std::array<Range, kShares.size()> values;       // the central intervals, of all finite values
    std::array<double, kShares.size()> magnitudes;  // below which those shares of the non-zero magnitudes lie
    double medianChannel = HUGE_VAL;  // the median of the channels' greatest magnitudes, if there are enough channels
};

struct Overview {
    struct Column {
        TensorId tensor;
        std::string name;
        std::optional<Spread> first, second;  // in the two runs
        std::optional<Range> range;           // that the tensor is quantized to
    };

    /// Takes the activations of both runs, or else their weights.
    static Overview of(const Comparison& comparison, bool ofWeights);

    /// Returns the envelope of the columns [first, end), for a plot that has no room for each.
    Column pooled(size_t first, size_t end) const;
    /// Returns the span of an axis for the values, or of a logarithmic one for the magnitudes, which includes FP16's
    /// limit. A mask's huge numbers lie beyond both.
    Range extent(bool ofMagnitudes) const;
    /// Returns the first column whose first run has outliers, or null.
    const Column* firstOutliers() const;

    std::string firstTitle, secondTitle;  // the second is empty for a single run
    std::vector<Column> columns;          // from the inputs to the outputs
};

/// Returns a section of an HTML page that plots the magnitudes, or an empty string if there are no columns.
std::string overviewHtml(const Overview& overview, std::string_view heading);

}  // namespace ql
