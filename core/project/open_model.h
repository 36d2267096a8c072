#pragma once

#include "core/analysis/model_sizes.h"
#include "core/engine/support.h"
#include "core/model/modules.h"
#include "core/model/repeats.h"
#include "core/model/scopes.h"
#include "core/model/topology.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/recipe/changes.h"
#include "core/task/seq2seq.h"

namespace ql {

/// A model with the indexes and totals that an interactive front needs. They are worked out once, when it opens.
struct OpenModel {
    explicit OpenModel(ModelPtr loaded, bool withWeights = true, std::optional<ModelPair> pair = {});

    /// Null for the graph that a capture holds.
    ModelPtr runnable() const { return hasWeights ? model : nullptr; }
    /// The model that raw samples go into, which is the encoder if there is one.
    const ModelPtr& reader() const { return parts ? parts->encoder : model; }
    /// What the group that holds this node hands on: the tensor that INT8 rounds.
    TensorId resultOf(NodeId id) const;
    /// Of the weights that the node reads.
    uint64_t weightBytesOf(NodeId id) const;
    /// The last part of the module that alone names this node, such as `down_proj`; empty if its label names it.
    std::string leafOf(NodeId id) const;
    /// It holds what it needs, and may be kept.
    Naming naming() const;

    ModelPtr model;
    std::optional<ModelPair> parts;        // as in Project
    bool hasWeights;                       // false for the graph that a capture holds
    IdVector<NodeId, std::string> labels;  // for recipes; people see titles
    IdVector<TensorId, std::string> tensorLabels;
    IdVector<NodeId, NodeSupport> support;
    IdVector<TensorId, bool> constant;
    FusedGroups groups;
    Uses uses;
    Scopes scopes;
    Titles titles;
    Repeats repeats;
    std::vector<NodeId> layers;  // the nodes that work on activations, in the order in which they run
    std::shared_ptr<const ModelSizes> declaredSizes;
    std::vector<std::pair<std::string, int>> operators;
    int64_t parameters;
    uint64_t weightBytes;
    uint64_t fileBytes;  // with any external data
    bool generatesText;  // whether it is a language model, or a pair whose encoder takes text
    std::string wrapperPrefix;
};

}  // namespace ql
