// How much multiplying each node does, and how much of it each precision got.
#pragma once

#include "core/quant/pipeline.h"

namespace ql {

/// Multiply-accumulates in one feed, of products and recurrent layers; 0 for other nodes. Sizes come from the records
/// where there are any. Without them, an open size counts as 1.
IdVector<NodeId, double> macsOf(const Model& model, const Records* records);

/// `4.09 G`, for a total made without records, with a caution if the model's inputs have open sizes.
std::string macText(double macs, const Model& model);

/// Of the MACs of the source's nodes, the share in each precision; all 0 if it has none.
std::array<double, kPrecisionNames.size()> macShares(const Plan& plan, const IdVector<NodeId, double>& macs);

/// The tensor's elements in one feed, counted as for macsOf().
double elementsOf(const Model& model, TensorId id, const Records* records);

}  // namespace ql
