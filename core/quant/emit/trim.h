#pragma once

#include "core/quant/plan/plan.h"

namespace ql {

/// Returns the plan's graph without the bytes that no runtime and no reader needs. The nodes, scales and zero points
/// that quantizing added get short names, and the source's nodes lose the stack traces and FX nodes that PyTorch's
/// exporter left on them. The source's names stay, and so do its modules.
Model trimmedModel(const Plan& plan);

/// Returns the size of the file that an export of the plan writes. It may be a few bytes too high.
uint64_t exportedBytes(const Plan& plan);

}  // namespace ql
