#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Turns the constant inputs of the nodes being quantized into plain weights, and folds BatchNormalization and Gemm's
/// alpha and beta into them.
void foldConstants(Draft& draft);

}  // namespace ql
