// Weight streaming: running a model without keeping all of its weights in memory.
#pragma once

#include "core/engine/session.h"

namespace ql {

/// Returns the weights that must be read again for each step. Also rewrites each MatMul by the transpose of a weight
/// that stays unpacked, so that it reads the stored matrix directly and no transposed copy is needed.
IdVector<TensorId, bool> prepareStreaming(Model& model, const Engine& engine);

/// Whether the CPU packs quantized weights anew for each step. It does in a single pass over a model that takes much of
/// the memory, where a packed copy of every layer would double that for little gain.
bool packsForEachStep(const Model& model, const Engine& engine);

/// Whether the weight is one of a large model's droppable float32 weights. These are not packed for the CPU's kernels,
/// since the packed copy would hold them in memory a second time.
inline bool staysUnpacked(const Weight* weight) {
    return weight != nullptr && weight->isDroppable() && weight->type() == DType::Float32;
}

}  // namespace ql
