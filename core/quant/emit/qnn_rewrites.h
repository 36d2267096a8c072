// Passes that keep a graph on Qualcomm's NPU, and the preview true to the NPU's arithmetic.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// The NPU computes FP32 nodes in FP16. Writing that into the graph lets the preview show it.
void computeRestInHalf(Draft& draft);

/// Where a ReduceSum would overflow FP16 and is then scaled down, as in a spelled-out mean, scales first.
void scaleBeforeSumming(Draft& draft);

/// The NPU's GatherND takes no booleans and no five axes, both of which PyTorch writes for an attention mask. Its
/// Gather does.
void flattenGatherNd(Draft& draft);

/// The NPU reads uint8 as quantized, so that a Cast of pixels straight to float silently gives other values.
void castBytesThroughIntegers(Draft& draft);

/// A Relu or Clip is part of an integer node only if the Q after it clips the same. Any other gets a Q before it too.
void separateActivations(Draft& draft);

}  // namespace ql
