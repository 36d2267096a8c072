// Passes that keep a graph on Qualcomm's NPU, and the preview true to the NPU's arithmetic.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Converts the remaining FP32 nodes of a statically quantized model to FP16 where that is safe. The NPU computes them
/// in FP16 anyway, and writing that into the graph lets the preview show the effect.
void computeRestInHalf(Draft& draft);

/// Swaps a ReduceSum that would overflow FP16 with the Mul or Div that scales it down, as in a decomposed mean.
void scaleBeforeSumming(Draft& draft);

/// Rewrites a GatherND of single elements as a Gather from the flattened tensor. PyTorch writes such a node for an
/// attention mask, with booleans and five axes, which the NPU's Gather accepts but its GatherND does not.
void flattenGatherNd(Draft& draft);

/// Routes each Cast from uint8 to float through int32. The NPU treats uint8 as quantized, so a direct Cast of pixels
/// silently gives other values.
void castBytesThroughIntegers(Draft& draft);

/// Adds a Q and DQ before each Relu or Clip that the NPU cannot fuse into the integer node before it. The NPU fuses an
/// activation only if the Q after it clips to the same bounds or tighter ones.
void separateActivations(Draft& draft);

}  // namespace ql
