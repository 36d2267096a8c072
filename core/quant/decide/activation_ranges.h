// Ranges, scales and zero points for the activations that are quantized statically.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Chooses a range for each tensor that a node with static ranges reads or writes quantized.
void assignRanges(Draft& draft);

/// Chooses the ranges of the tensors that smoothing rescaled, and a second quantizer for each tensor that is read in
/// two types. Call it after applySolution().
void completeRanges(Draft& draft);

}  // namespace ql
