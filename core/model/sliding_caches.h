#pragma once

#include "core/model/model.h"

namespace ql {

/// The past keys and values that a GroupQueryAttention keeps as a sliding cache, each with the size of its window. Such
/// a cache needs room for its window even while it is empty, so its length does not tell how many tokens came before.
std::map<TensorId, int64_t> slidingCachesOf(const Model& model);

}  // namespace ql
