#pragma once

#include "core/engine/plan.h"

namespace ql {

using StepKeys = IdVector<TensorId, std::optional<Key>>;

/// For each result of a step of the main graph, a key of how it is made from the inputs: the operators, the weights
/// and the way that they are fused. Equal keys give equal bits on equal feeds. Random results have none.
StepKeys keysOfSteps(const Model& model, const ExecutionPlan& plan, const Demand& demand);

}  // namespace ql
