// A tensor, channel by channel and token by token.
#pragma once

#include "views/plots/plot.h"

namespace ql {

/// For so many channels along this axis of a tensor.
Plot::Axis channelAxis(const TensorRecord& record);
/// Both ends of each channel that has a finite value, as one series.
Plot::Series channelEnds(const TensorRecord& record, const QString& title, const QColor& colour);

/// Each channel's least and greatest value, and the range that rounds them.
Plot::Content channelRangePlot(const Snapshot& snapshot, TensorId tensor, const TensorRecord& record);

/// The greatest magnitude in each channel; and after smoothing, if `smoothing` is not null.
Plot::Content channelMagnitudePlot(const TensorRecord& record, const Rescale* smoothing);
/// The same for each token of one feed's value, whose channels are its last axis.
Plot::Content tokenMagnitudePlot(const Tensor& value, const Rescale* smoothing);

/// The greatest point of a series over its median; nothing without a positive median.
std::optional<double> peakOverMedian(const Plot::Series& series);

}  // namespace ql
