// The figures of one row of a comparison.
#pragma once

#include "core/compare/comparison.h"
#include "core/model/operators.h"

namespace ql {

/// Adds one pair of values to the accumulated error, in all and for each channel.
void addError(TensorComparison& row, const Tensor& reference, const Tensor& value, bool channelsFirst,
              Accumulator& accumulator);
/// `bounds` are those of the Relu or Clip that makes the tensor in the first run, which a quantizer may leave to the Q.
void addRounding(TensorComparison& row, const Tensor& before, const Tensor& after, std::optional<Bounds> bounds,
                 Accumulator& accumulator);
/// From the two records. `step` is between the second's levels, or 0.
void addDistances(TensorComparison& row, double step);
/// The share of the first's values beyond the second's range, if it has one.
std::optional<double> clippedOnSameSamples(const TensorComparison& row, const std::optional<Quantizer>& quantizer);
/// Does the work of a Relu or Clip that a quantizer may have dropped.
Tensor withinBounds(const Tensor& value, std::optional<Bounds> bounds);

/// Where only one side has folded a BatchNormalization or a factor into a weight, each channel's factor is undone
/// first. So is smoothing; of a file, those weights are left out.
std::vector<TensorComparison> compareWeights(const Plan& firstPlan, const Plan& secondPlan,
                                             const std::vector<Match>& activations, const Engine& engine,
                                             const Progress& progress);

}  // namespace ql
