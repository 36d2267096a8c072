// Finds tied weights: a table that is both looked up and multiplied by, as by a language model's embedding and output
// head.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Fills in `draft.ties` with each embedding whose table some MatMul or Gemm multiplies by.
void findTiedWeights(Draft& draft);

/// Whether `matrix` is the transpose of `other`, judged by their values. The answer is cached in the engine's store.
bool isTransposeOf(const Draft& draft, const Weight& matrix, const Weight& other);

}  // namespace ql
