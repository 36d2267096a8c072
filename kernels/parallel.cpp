// The threads are oneTBB's. A range that no worker has begun is taken back by the caller, so a worker that sleeps, or
// whose core another program has, holds up nothing. An OpenMP team would wait for it at the end of every kernel.
#include "kernels/parallel.h"

#include <omp.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <utility>

#include "kernels/system_limits.h"
#include "kernels/text.h"

namespace ql {
namespace {

struct ThreadState {
    int count = 0;  // 0 for the default
    bool isInParallel = false;
};

thread_local ThreadState state;

int defaultThreadCount() {
    const char* given = std::getenv("OMP_NUM_THREADS");
    if (const int count = numberIn<int>(given != nullptr ? given : "").value_or(0); count > 0) return count;
    return std::min(tbb::info::default_concurrency(), coreQuota().value_or(INT32_MAX));
}

/// Each calling thread has its own, so that it never runs another job's ranges while it waits.
tbb::task_arena& arenaOf(int threads) {
    static const int kCores = tbb::info::default_concurrency();
    thread_local tbb::task_arena arena;
    if (!arena.is_active() || arena.max_concurrency() != std::min(threads, kCores)) {
        arena.terminate();
        arena.initialize(std::min(threads, kCores));
    }
    return arena;
}

}  // namespace

int threadCount() {
    static const int kDefault = defaultThreadCount();
    return state.count > 0 ? state.count : kDefault;
}

void setThreadCount(int count) {
    state.count = count;
    omp_set_num_threads(count);  // for GraphicsMagick, and for a oneDNN that was built with OpenMP
}

bool isInParallel() { return state.isInParallel; }

void parallelFor(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work) {
    if (count <= 0) return;
    const int threads = threadCount();
    const int64_t parts = std::min<int64_t>(count / grain, threads);
    if (parts <= 1 || state.isInParallel) return work(0, count);
    std::exception_ptr failure;
    std::atomic_flag hasFailed;
    const auto runPart = [&](int64_t part) {
        const ThreadState outer = std::exchange(state, {threads, true});
        try {
            work(count * part / parts, count * (part + 1) / parts);
        } catch (...) {
            if (!hasFailed.test_and_set()) failure = std::current_exception();
        }
        state = outer;
    };
    // The static partitioner offers a part to the same thread each time, whose cache holds that part of the input.
    arenaOf(threads).execute([&] { tbb::parallel_for(int64_t{0}, parts, runPart, tbb::static_partitioner()); });
    if (failure) std::rethrow_exception(failure);
}

void parallelForBalanced(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work) {
    std::atomic<int64_t> next = 0;
    const int64_t shares = int64_t{2} * threadCount();
    parallelFor(count, grain, [&](int64_t, int64_t) {
        for (int64_t first = next; first < count; first = next) {
            const int64_t last =
                std::min(count, first + std::max(grain, (count - first) / shares));  // shorter towards the end
            if (int64_t expected = first; next.compare_exchange_strong(expected, last)) work(first, last);
        }
    });
}

}  // namespace ql
