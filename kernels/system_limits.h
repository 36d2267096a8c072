// How much memory tensors may take. What depends on the operating system for that is behind this header.
#pragma once

#include <cstdint>

namespace ql {

/// In bytes: QUANTLENS_MEMORY_MB, or else nine tenths of what the machine or the container has. Linux grants more than
/// it can give and then kills the process, so waiting for an allocation to fail is not enough.
uint64_t memoryLimit();

}  // namespace ql
