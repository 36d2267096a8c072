// Keeps ONNX Runtime's optimiser from fusions that would change the numbers, or make a graph that does not load. The
// barrier is a Sum: Identity, Cast and Mul by 1 would be optimised away.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Where it knows the shapes, ONNX Runtime first joins a MatMul and its bias into a Gemm, which it then leaves in
/// float.
void keepBiasesFromGemm(Draft& draft);

/// ONNX Runtime quantizes a float product that it finds after a DQ.
void blockOrtRequantization(Draft& draft);

/// Blocks the fusions that ONNX Runtime gets wrong.
void avoidFaultyFusions(Draft& draft);

}  // namespace ql
