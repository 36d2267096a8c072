// How figures and names are written in the window.
#pragma once

#include "views/snapshot.h"

namespace ql {

QString precisionText(Precision precision);  // INT8
/// For a menu: with the first clause of why it is unavailable, if it is.
QString choiceText(Precision precision, const std::string& whyNot);
/// Marks a figure as an estimate, as in `≈ 31.2 dB`.
QString estimateText(const QString& figure);
/// A layer's sensitivity in the leading measure, marked if it is an estimate.
QString sensitivityText(const LayerSensitivity& layer);
/// What the output is estimated to become if only these nodes have the precision; empty if that is not known.
QString estimatedCostText(const Snapshot& snapshot, const std::vector<NodeId>& nodes, Precision precision);
QString klText(double divergence);
QString badgeText(Precision precision);  // INT8d, where room is short
QString methodText(Method method);
QString recoveryText(Recovery recovery);
QString numberText(double number);  // four significant digits, or all before the point up to ten million
QString sqnrText(double decibels);  // 31.2 dB, or exact
QString shareText(double share);    // 0.02%
QString millisecondsText(double milliseconds);
QString shareTick(double share);        // for an axis: nothing above 100%
QString indexText(double index);        // nothing between whole numbers
QString scoreText(const Score& score);  // output 31.2 dB · top-1 agrees 99.2% · on 64 samples

/// A tooltip that shows the words as they are. Qt would take a name such as <b> for markup.
QString plainTooltip(const QString& words);

}  // namespace ql
