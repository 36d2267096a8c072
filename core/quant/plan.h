// All that the quantizer decided for one recipe. The export, the preview, range files, findings and the views read it.
#pragma once

#include "core/quant/scheme/choose.h"

namespace ql {

/// A layer's weights, or an embedding's table, as integers.
struct RoundedWeights {
    WeightPtr levels;
    Tensor scales;      // a scalar, or one for each index of `axis`
    int64_t axis = -1;  // -1 for a single scale
    WeightPtr bias;     // in int32; null where the bias stays in float
    Tensor biasScales;
};

struct Plan {
    ModelPtr source;
    Recipe recipe;
    Model model;  // an ordinary ONNX graph, which shares the source's ids

    IdVector<NodeId, Decision> decisions;      // for the source's nodes
    std::map<NodeId, RoundedWeights> weights;  // by the node that reads them
    std::map<TensorId, Quantizer> quantizers;  // of the source's tensors that have a fixed INT8 range
    std::map<TensorId, Range> ranges;          // that those were made to cover
    std::vector<std::string> warnings;
    int64_t renamed = 0;  // weights that lost a prefix

    /// For each tensor of the source, the one that holds its value after its producer's own rounding; invalid if it
    /// was folded away.
    IdVector<TensorId, TensorId> carriers;
    IdVector<TensorId, TensorId> foldedInto;

    int64_t countIn(Precision precision) const;
    bool changesAnything() const;
};

}  // namespace ql
