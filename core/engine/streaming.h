// Running a model without holding its weights.
#pragma once

#include "core/engine/session.h"

namespace ql {

/// The weights that are to be read anew for each step. Has products read such a matrix as it is stored, where they
/// would multiply by its transpose.
IdVector<TensorId, bool> prepareStreaming(Model& model, const Engine& engine);

/// A large model's float weights are not packed either, which would hold them twice.
inline bool staysUnpacked(const Weight* weight) {
    return weight != nullptr && weight->isDroppable() && weight->type() == DType::Float32;
}

}  // namespace ql
