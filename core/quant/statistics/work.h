// How much multiplying each node does.
#pragma once

#include "core/quant/statistics/records.h"

namespace ql {

/// Multiply-accumulates in one feed, of products and recurrent layers; 0 for other nodes. Sizes come from the records
/// where there are any. Without them, an open size counts as 1.
IdVector<NodeId, double> macsOf(const Model& model, const Records* records);

/// `4.09 G`, for a total made without records, with a caution if the model's inputs have open sizes.
std::string macText(double macs, const Model& model);

/// The tensor's elements in one feed, counted as for macsOf().
double elementsOf(const Model& model, TensorId id, const Records* records);

}  // namespace ql
