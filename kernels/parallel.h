#pragma once

#include <cstdint>
#include <functional>

namespace ql {

/// How many threads share the calling thread's kernels, oneDNN's included. The default is OMP_NUM_THREADS, or else the
/// cores that the process's affinity and its container's quota allow.
int threadCount();
void setThreadCount(int count);

/// Whether the caller is inside a range of parallelFor(), where a further one uses no more threads.
bool isInParallel();

/// Splits [0, count) into one range a thread, using fewer threads where a range would be shorter than `grain`.
/// An exception in any range is thrown again in the caller.
void parallelFor(int64_t count, int64_t grain, const std::function<void(int64_t first, int64_t last)>& work);

/// Like parallelFor(), but ranges are handed out as threads come free, so a core that is slowed holds up no other.
void parallelForBalanced(int64_t count, int64_t grain, const std::function<void(int64_t first, int64_t last)>& work);

/// The grain for items that each cost about as much as copying `elements` values.
constexpr int64_t grainFor(int64_t elements) { return 1 + 8192 / (1 + elements); }

}  // namespace ql
