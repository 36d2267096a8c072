#include "kernels/parallel.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

namespace ql {

int threadCount() { return omp_get_max_threads(); }
void setThreadCount(int count) { omp_set_num_threads(count); }

void parallelFor(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work) {
    if (count <= 0) return;
    const int64_t parts = std::min<int64_t>(count / grain, threadCount());
    if (parts <= 1 || omp_in_parallel() != 0) return work(0, count);
    std::exception_ptr failure;
    // The whole team, always: libgomp ends and restarts threads when a team's size changes.
#pragma omp parallel for schedule(static, 1)
    for (int64_t part = 0; part < parts; ++part) {
        try {
            work(count * part / parts, count * (part + 1) / parts);
        } catch (...) {
#pragma omp critical(qlParallelFailure)
            failure = std::current_exception();
        }
    }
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
