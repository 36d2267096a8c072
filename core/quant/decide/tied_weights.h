// A table that is both looked up and multiplied by, as a language model's embedding and output head are.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Fills in `draft.ties` with each embedding whose table some MatMul or Gemm multiplies by.
void findTiedWeights(Draft& draft);

/// Compares the values. The answer is cached in the engine's store.
bool isTransposeOf(const Draft& draft, const Weight& matrix, const Weight& other);

}  // namespace ql
