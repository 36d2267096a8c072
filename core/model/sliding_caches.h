#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the past key and value tensors that a GroupQueryAttention uses as a sliding-window cache, each with its
/// window size. Such a cache needs room for the whole window even while it is empty, so its length does not tell how
/// many tokens came before.
std::map<TensorId, int64_t> slidingCachesOf(const Model& model);

}  // namespace ql
