#pragma once

#include <cstdint>
#include <memory>

namespace ql {

/// Uninitialised memory, aligned to 64 bytes. Large buffers return to a bounded, thread-safe pool, so that a run
/// reuses pages that are already mapped and often still in cache.
std::shared_ptr<void> allocateBuffer(size_t bytes);

/// Refuses so many more bytes if they and the buffers in use would pass memoryLimit().
void requireMemory(uint64_t bytes);

/// Frees the buffers that wait in the pool.
void releaseIdleBuffers();

}  // namespace ql
