// The passes of quantizeModel(), and what they share.
#pragma once

#include "core/model/editor.h"
#include "core/quant/pipeline.h"
#include "core/quant/scheme/fused_groups.h"

namespace ql {

struct PassContext {
    Plan& result;
    Model& model;
    Editor editor;
    const Records* records;
    const Engine& engine;
    FusedGroups groups;
    IdVector<NodeId, Decision> decisions;

    /// A node that a pass made has the precision of the one that it was made for.
    Precision precisionOf(NodeId id) const;
    const TargetRules& target() const { return result.recipe.targetRules(); }

    /// A weight made from others, through the store. `key` covers all that `make` reads.
    WeightPtr derive(const Key& key, const std::function<Tensor()>& make) const;

    /// The graph holds it once, however many nodes ask.
    TensorId addWeight(const std::string& name, const WeightPtr& weight, GraphId graph = kMainGraph);
    std::map<std::pair<Key, GraphId>, TensorId> addedWeights;
};

/// Chooses the range of each tensor that static INT8 quantizes.
void assignRanges(PassContext& context);

/// Gives the nodes being quantized their constants as plain weights, with BatchNormalization and Gemm's factors in
/// them.
void foldConstants(PassContext& context);

/// Rounds the weights and biases of the integer layers.
void roundWeights(PassContext& context);

/// Adds Q and DQ nodes.
void insertQuantizers(PassContext& context);

/// Adds Casts at the borders of 16-bit regions, and converts weights.
void insertCasts(PassContext& context);

}  // namespace ql
