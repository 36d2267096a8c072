#pragma once

#include <set>
#include "core/quant/plan/plan.h"

namespace ql {

/// Fused groups, named by their first nodes, that the recipe's base precision must leave alone.
struct ExcludedLayers {
    std::map<NodeId, std::string> keptFloat;  // with the reason, for the user
    std::set<NodeId> keptWide;                // groups whose weights must not be stored in fewer bits either
};

/// What running the whole model has shown about a recipe, where no rule could tell. The searches in core/planner fill
/// it in. The default value overrides nothing, and a node that a rule of the recipe names is never overridden.
struct Measurements {
    std::set<NodeId> costlyMatMuls;  // MatMuls of two activations whose speedup is not worth their accuracy loss
    std::map<NodeId, Precision>
        widerLayers;  // the layers whose activations need more than one 8-bit range under `int8`
    /// The weightKeyOf() of the layers that need 8 bits under `w4`. If this is nullopt, the output heads get 8 bits.
    std::optional<std::set<Key>> sensitiveWeights;
    ExcludedLayers excluded;      // the layers whose quantization ruins the output
    std::optional<Problem> ruin;  // set if the output is ruined even without those layers
    std::string instability;      // a warning, if the source's own output is numerically unstable
    bool recoveryHarms = false;   // fitting the layers to the samples made the model's output worse
};

}  // namespace ql
