// Where recovery works. Sites follow from the model alone, not from the nodes' precisions, so an edit leaves their
// solutions as they are.
#pragma once

#include "core/quant/plan/draft.h"
#include "core/quant/solve/scale_path.h"

namespace ql {

/// The matrix products that read one tensor, or one Conv.
struct Site {
    TensorId input;
    std::vector<NodeId> layers;
    std::optional<ScalePath> path;  // if the input can be rescaled where it is made
    bool mayInsert = false;         // a Mul and an Add before the layers
    Tensor equalization;            // the input's scales, where they follow from the weights alone
    /// If no sample reached it: a site with the same weights that one did, as in a merged decoder's other branch.
    std::optional<size_t> twin;
};

/// The source with every layer folded as it would be in INT8, and its sites.
struct Sites {
    Sites(const ModelPtr& source, const Recipe& recipe, const Records& records, const Engine& engine);

    Model model;
    std::vector<Site> all;
    std::set<NodeId> biased;                // the layers whose bias can change without another node
    std::set<NodeId> tied;                  // and those whose weights are also an embedding's table
    std::map<NodeId, Tensor> outputScales;  // that equalization folds into a layer
    std::map<NodeId, double> equalizationGains;
};

/// The constant that is added to each of a layer's output channels, or for a Conv or Gemm without one, its place.
std::optional<ScalePath::Slot> biasSlot(const Draft& draft, NodeId layer);

}  // namespace ql
