// Counts the multiply-accumulates (MACs) of each node.
#pragma once

#include "core/quant/statistics/records.h"

namespace ql {

/// Returns each node's MACs per feed. Only convolutions, matrix multiplications and recurrent layers have any. Sizes
/// come from `records`, which may be null. Without a record, a dynamic dimension counts as 1.
IdVector<NodeId, double> macsOf(const Model& model, const Records* records);

/// Returns the MACs of all nodes together. It is at least 1, so that it can divide.
double totalMacs(const IdVector<NodeId, double>& macs);

/// Whether a run on all of the records' feeds is so quick that a search need not count its trials.
bool isQuickToRun(const Model& model, const Records* records);

/// Formats a number of MACs or of parameters, such as `4.09 G`.
std::string magnitudeText(double count);

/// Returns the tensor's number of elements per feed, counted as in macsOf().
double elementsOf(const Model& model, TensorId id, const Records* records);

}  // namespace ql
