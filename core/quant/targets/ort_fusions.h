// Keeps ONNX Runtime's optimiser from fusions that would change the numbers, or make a graph that does not load. The
// barrier is a Sum: Identity, Cast and Mul by 1 would be optimised away.
#pragma once

#include "core/quant/passes.h"

namespace ql {

/// Where it knows the shapes, ONNX Runtime first joins a MatMul and its bias into a Gemm, which it then leaves in
/// float.
void keepBiasesFromGemm(PassContext& context);

/// ONNX Runtime quantizes a float product that it finds after a DQ.
void blockOrtRequantization(PassContext& context);

/// Blocks the fusions that ONNX Runtime gets wrong.
void avoidFaultyFusions(PassContext& context);

}  // namespace ql
