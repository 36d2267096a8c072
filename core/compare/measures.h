// Computes the errors and distances of one row of a comparison.
#pragma once

#include "core/compare/comparison.h"
#include "core/model/operators.h"

namespace ql {

/// Adds the difference between `value` and `reference` to the row's accumulated error, in total and for each channel.
void addError(TensorComparison& row, const Tensor& reference, const Tensor& value, bool channelsFirst,
              Accumulator& accumulator);
/// Adds the error between a Q's input `before` and its DQ's output `after` to `row.qdq` and `row.local`. `bounds` are
/// those of the Relu or Clip that produces the tensor in the first run. A quantizer may drop that node and rely on Q's
/// saturation, so `row.local` applies the bounds to `before` first.
void addRounding(TensorComparison& row, const Tensor& before, const Tensor& after, std::optional<Bounds> bounds,
                 Accumulator& accumulator);
/// Sets the row's distances from its two histograms. `step` is the second run's quantization step, or 0 if unknown.
void addDistances(TensorComparison& row, double step);
/// Returns the fraction of the first run's values that lie outside the second run's quantization range. Without a
/// `quantizer`, the range is inferred from the second histogram if that looks 8-bit; otherwise the result is nullopt.
std::optional<double> clippedOnSameSamples(const TensorComparison& row, const std::optional<Quantizer>& quantizer);
/// Each channel of a smoothed tensor has its own range in the source's values. Returns the range that covers them all,
/// or nothing if the tensor has no static range.
std::optional<Range> spanOf(const RescaledTensor& smoothed);

/// Clamps `value` to `bounds`, if there are any, as would a Relu or Clip that a quantizer has dropped.
Tensor withinBounds(const Tensor& value, std::optional<Bounds> bounds);

/// Compares the weights of matching Conv and MatMul nodes, and returns a row for each pair. If only one model has
/// folded a BatchNormalization or a constant factor into a weight, each channel's factor is undone first. Smoothing is
/// undone too if the plan records its factors. Weights that were already smoothed in the model file are left out.
std::vector<TensorComparison> compareWeights(const Plan& firstPlan, const Plan& secondPlan,
                                             const std::vector<Match>& activations, const Engine& engine,
                                             const Progress& progress);

}  // namespace ql
