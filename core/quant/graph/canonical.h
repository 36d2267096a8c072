#pragma once

#include "core/model/model.h"

namespace ql {

/// Returns the graph that the quantizer works on. It shares the source's ids, has its functions inlined, and computes
/// in float32 whatever the source computes in 16 bits. Its inputs and outputs keep their names and types.
Model canonicalOf(Model model);

}  // namespace ql
