#include "kernels/cpu/onednn_threads.h"

#include "kernels/parallel.h"

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL
#include <oneapi/dnnl/dnnl_threadpool.hpp>
#endif

namespace ql::cpu::onednn {
namespace {

#if DNNL_CPU_RUNTIME == DNNL_RUNTIME_THREADPOOL

class Threads final : public dnnl::threadpool_interop::threadpool_iface {
public:
    int get_num_threads() const override { return threadCount(); }
    bool get_in_parallel() const override { return isInParallel(); }
    uint64_t get_flags() const override { return 0; }
    void wait() override {}  // parallel_for() returns when all is done

    void parallel_for(int count, const std::function<void(int, int)>& work) override {
        parallelFor(count, 1, [&](int64_t first, int64_t last) {
            for (int64_t i = first; i < last; ++i) work(static_cast<int>(i), count);
        });
    }
};

void announceThreadCount() { dnnl_threadpool_interop_set_max_concurrency(threadCount()); }

dnnl::stream makeStream() {
    thread_local Threads threads;
    return dnnl::threadpool_interop::make_stream(engine(), &threads);
}

#else  // a distribution's oneDNN brings OpenMP's threads, which setThreadCount() reaches

void announceThreadCount() {}
dnnl::stream makeStream() { return dnnl::stream(engine()); }

#endif

}  // namespace

const dnnl::engine& engine() {
    static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
    announceThreadCount();
    return kEngine;
}

void execute(const dnnl::primitive& primitive, const Arguments& arguments) {
    thread_local dnnl::stream stream = makeStream();
    primitive.execute(stream, arguments);
    stream.wait();
}

}  // namespace ql::cpu::onednn
