// Model + recipe + ranges → an ordinary ONNX graph. That one graph is what runs, and what is exported.
#pragma once

#include "core/engine/session.h"
#include "core/quant/scheme/choose.h"

namespace ql {

struct Plan {
    ModelPtr source;
    Recipe recipe;
    Model model;  // shares the source's ids

    IdVector<NodeId, Decision> decisions;  // for the source's nodes
    std::vector<std::string> warnings;
    int64_t renamed = 0;  // weights that lost a prefix

    /// For each tensor of the source, the one that holds its value after its producer's own rounding; invalid if it
    /// was folded away.
    IdVector<TensorId, TensorId> carriers;
    IdVector<TensorId, TensorId> foldedInto;
    std::map<TensorId, Quantizer> quantizers;  // of the source's tensors that have a fixed INT8 range
    std::map<TensorId, Range> ranges;          // that those were made to cover

    int64_t countIn(Precision precision) const;
    bool changesAnything() const;
};

/// An all-FP32 recipe changes nothing. `records` come from a run of the source itself.
Plan quantizeModel(const ModelPtr& source, const Recipe& recipe, const Records* records, const Engine& engine);

/// The tensors whose records quantizing reads; none if it reads no records at all.
std::vector<TensorId> tensorsToCalibrate(const Model& source, const Recipe& recipe);

}  // namespace ql
