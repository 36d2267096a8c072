#pragma once

#include "core/engine/plan.h"

namespace ql {

using StepKeys = IdVector<TensorId, std::optional<Key>>;

/// Computes a cache key for each step output in the main graph. The key is a hash of how the tensor is computed from
/// the inputs: the operators, the weights, and how they are fused. On equal feeds, tensors with equal keys are
/// bit-identical. A tensor that depends on a random operator has no key.
StepKeys keysOfSteps(const Model& model, const ExecutionPlan& plan, const PlanRequest& request);

}  // namespace ql
