// The sites of a model: the places where accuracy recovery works. They follow from the model alone, not from the nodes'
// precisions, so their solutions stay valid when the user edits a recipe.
#pragma once

#include "core/quant/plan/draft.h"
#include "core/quant/solve/scale_path.h"

namespace ql {

/// Layers that are solved together because they share an input: all MatMul and Gemm nodes that read one tensor, or all
/// Convs that read it through the same window.
struct Site {
    TensorId input;
    std::vector<NodeId> layers;
    std::optional<ScalePath> path;  // set if a rescaling of the input can be folded into upstream constants
    bool mayInsert = false;         // whether smoothing may insert a Sub and a Mul before the layers
    Tensor equalization;            // the input's scales from cross-layer equalization; invalid if it has none
    /// The index of a site with the same weights, whose solution this one takes so that the weights are stored once, as
    /// in the other branch of a merged decoder.
    std::optional<size_t> twin;
};

/// All sites of a model. `model` is the source with the constants of every layer folded, as they would be for INT8.
struct Sites {
    Sites(const ModelPtr& source, const Recipe& recipe, const Records& records, const Engine& engine);

    Model model;
    std::vector<Site> all;
    std::set<NodeId> biased;                // the layers whose bias can change without an added node
    std::set<NodeId> tied;                  // the layers whose weights are also an embedding's table
    std::map<NodeId, NodeId> ties;          // for each of those embeddings, its layer
    std::map<NodeId, Tensor> outputScales;  // the divisors of a layer's output channels, from equalization
    std::map<NodeId, double> equalizationGains;
};

/// Returns the node and input index of the layer's per-channel bias. For a MatMul that is in the Add after it. For a
/// Conv or Gemm without a bias it is the unused input. Returns nullopt if changing the bias needs another node.
std::optional<ScalePath::Slot> biasSlot(const Draft& draft, NodeId layer);

}  // namespace ql
