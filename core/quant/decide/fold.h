#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Turns the constant inputs of the nodes being quantized into initializers. Then folds BatchNormalization, per-channel
/// Mul and Add, and Gemm's alpha and beta into the weights and biases.
void foldConstants(Draft& draft);

}  // namespace ql
