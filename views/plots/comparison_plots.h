#pragma once

#include "views/plots/plot.h"

namespace ql {

/// Each activation's error, at x = its row's number.
Plot::Content depthPlot(const std::shared_ptr<const Comparison>& comparison, TensorId selected);
/// The second run's quantiles against the first's, densest in the tails.
Plot::Content quantilePlot(const Comparison& comparison, const TensorComparison& row);
/// Each channel's error; for runs without equal feeds, its ends in both.
Plot::Content channelPlot(const Comparison& comparison, const TensorComparison& row);

}  // namespace ql
