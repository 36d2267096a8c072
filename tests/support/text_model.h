// A small text model, named as PyTorch's exporter names one when its metadata is lost: only the weights say where a
// node came from.
#pragma once

#include "core/model/model.h"

namespace ql::testing {

constexpr int64_t kTextWords = 96;
constexpr int kTextBlocks = 4;

/// Its blocks are `model.layers.N`, each with `norm`, `mlp.up_proj` and `mlp.down_proj`, and they share one mask.
/// Channel 5 of each norm is an outlier. A classifier says 1 where most words are odd; else it predicts tokens.
ModelPtr smallTextModel(bool classifies);

/// The tokenizer.json of the words w0 to w95.
std::string smallTokenizer();

}  // namespace ql::testing
