// The searches that run the whole model to settle what no rule can. Each builds its trial plans with the pipeline, from
// a recipe without edits and from what the searches before it have found. They are listed in that order.
#pragma once

#include "core/planner/probe.h"
#include "core/quant/pipeline.h"

namespace ql {

/// Two measured noises differ by more than chance if their ratio exceeds this, a quarter of a decibel.
constexpr double kNoticeableRatio = 1.06;

/// For static ranges: returns the MatMul nodes of two activations that should stay in float.
std::set<NodeId> findCostlyMatMuls(Pipeline& pipeline, const Recipe& recipe, const Progress& progress);

constexpr double kLeastSensitiveShare = 0.04;  // a sensitive layer causes at least this fraction of the noise,
constexpr double kLeastSensitiveExcess = 3;    // and this many times what its size would explain
constexpr double kMostWidenedWeights = 0.04;   // the fraction of the body's weights that `w4` may give 8 bits

/// For `int8`: returns the few layers whose rounded activations cause much of the noise, if a run confirms it. A MatMul
/// or Gemm then gets a range for each token, and a Conv gets float activations.
std::map<NodeId, Precision> findWiderLayers(Pipeline& pipeline, const Recipe& recipe, Measurements known,
                                            const Progress& progress);

/// For `w4`: returns the weightKeyOf() of the few layers that lose so much accuracy that they should have 8 bits.
std::set<Key> findSensitiveWeights(Pipeline& pipeline, const Recipe& recipe, const Progress& progress);
/// What findSensitiveWeights() does without estimates. `folded` is Sites::model, and the layers are its MatrixLayers.
std::set<Key> bisectForSensitiveWeights(Pipeline& pipeline, const Recipe& recipe, const Model& folded,
                                        const std::vector<NodeId>& heads, const std::vector<NodeId>& body,
                                        const Progress& progress);

/// Returns `known`, extended by the layers that ruin the model's output and by the warning or problem to report.
Measurements excludeRuinousLayers(Pipeline& pipeline, const Recipe& recipe, Measurements known,
                                  const Progress& progress);

/// Whether the model's output is worse with accuracy recovery than without. This is measured only for a few samples,
/// where overfitting is likely, and only if they are quick to run. Otherwise it returns false.
bool recoveryHarms(Pipeline& pipeline, const Recipe& recipe, const Measurements& known, const Progress& progress);

/// Builds a trial plan, and scores it.
inline Score scoreTrial(Pipeline& pipeline, const Probe& probe, const Recipe& recipe, const Measurements& measurements,
                        const Progress& progress) {
    return probe.scoreOf(pipeline.build(recipe, measurements, progress).model, recipe.outputs);
}

}  // namespace ql
