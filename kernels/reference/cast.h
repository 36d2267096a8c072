#pragma once

#include "kernels/dtype.h"

namespace ql::reference {

/// Converts between any two numeric types. Floats round to the nearest, ties to even, and overflow to infinity.
/// Towards an integer they are truncated, and NaN is 0. Integers that do not fit wrap around.
void cast(const void* from, DType fromType, void* to, DType toType, int64_t count);

}  // namespace ql::reference
