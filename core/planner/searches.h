// The searches that run the whole model to settle what no rule can. Each builds its trial plans with the pipeline, from
// a recipe without edits and from what the searches before it have found. They are listed in that order.
#pragma once

#include "core/planner/probe.h"
#include "core/quant/pipeline.h"

namespace ql {

/// Under static ranges: the MatMul nodes of two activations that should stay in float.
std::set<NodeId> findCostlyProducts(Pipeline& pipeline, const Recipe& recipe, const Progress& progress);

/// Under `w4`: the weights of the few layers that lose so much that they should have 8 bits.
std::set<Key> findSensitiveWeights(Pipeline& pipeline, const Recipe& recipe, const Progress& progress);

/// Returns `known` with the layers that ruin the model's output excluded, and with what to tell the user of that.
Measurements excludeRuinousLayers(Pipeline& pipeline, const Recipe& recipe, Measurements known,
                                  const Progress& progress);

/// Whether the whole model is worse with the fitted weights than without. That is measured only where the samples are
/// few, which is when a fit may be chance, and quick to run.
bool recoveryHarms(Pipeline& pipeline, const Recipe& recipe, const Measurements& known, const Progress& progress);

/// Builds a trial plan, and scores it.
inline Score scoreTrial(Pipeline& pipeline, const Probe& probe, const Recipe& recipe, const Measurements& measurements,
                        const Progress& progress) {
    return probe.scoreOf(pipeline.build(recipe, measurements, progress).model, recipe.outputs);
}

}  // namespace ql
