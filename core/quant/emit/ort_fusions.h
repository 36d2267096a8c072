// Passes that keep ONNX Runtime's optimiser from fusions that would change the numbers, or produce a graph that does
// not load. They use a Sum as the barrier, because Identity, Cast and Mul by 1 would be optimised away.
#pragma once

#include "core/quant/plan/draft.h"

namespace ql {

/// Turns the bias Add after an integer MatMul into a Sum, where ONNX Runtime would otherwise fuse the two into a Gemm
/// and leave that in float. It does so if it knows the shapes, or the input is a matrix.
void keepBiasesFromGemm(Draft& draft);

/// Puts a barrier between a DQ and a Conv or MatMul that must read it in float. ONNX Runtime would otherwise quantize
/// that layer too.
void blockOrtRequantization(Draft& draft);

/// Blocks the fusions that ONNX Runtime gets wrong.
void avoidFaultyFusions(Draft& draft);

}  // namespace ql
