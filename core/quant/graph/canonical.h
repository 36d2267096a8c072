#pragma once

#include "core/model/model.h"

namespace ql {

/// The graph that the quantizer decides on. It shares the source's ids, has its functions inlined, and computes in
/// float32 what the source computes in 16 bits. Its inputs and outputs keep their names and types.
Model canonicalOf(Model model);

}  // namespace ql
