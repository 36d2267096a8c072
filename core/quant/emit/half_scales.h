#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Returns the keys of the blockwise levels whose scales are stored in FP16, which saves a tenth of a 4-bit model.
///
/// MatMulNBits takes its input and gives its result in the type of its scales. So real samples must show that both fit
/// FP16 with room to spare, in every layer that reads those weights. A model without 4-bit weights keeps FP32 scales,
/// since it would notice the rounding.
std::set<Key> weightsWithHalfScales(const Draft& draft);

}  // namespace ql
