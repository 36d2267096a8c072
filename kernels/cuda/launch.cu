// Spreads tasks over the GPU's threads. The arithmetic is all in kernels/device, which the CPU's tests run too.
#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/libraries.h"

namespace ql::cuda {
namespace {

constexpr uint32_t kWarp = 32;

struct Warp {
    uint32_t lane;
    uint32_t size = kWarp;

    template <class Function>
    __device__ float combine(float value, const Function& function) const {
        for (uint32_t distance = kWarp / 2; distance > 0; distance /= 2)
            value = function(value, __shfl_down_sync(0xFFFFFFFFU, value, distance));
        return __shfl_sync(0xFFFFFFFFU, value, 0);
    }
};

struct Block {
    using Reducer = cub::BlockReduce<double, kThreads>;

    uint32_t lane;
    uint32_t size;
    uint32_t* window;
    Reducer::TempStorage* storage;
    double* total;

    __device__ void wait() const { __syncthreads(); }

    template <class Function>
    __device__ double combine(double value, const Function& function) const {
        const double reduced = Reducer(*storage).Reduce(value, function);
        wait();  // every lane has read the last total
        if (lane == 0) *total = reduced;
        wait();
        return *total;
    }
};

template <class Task>
__global__ void byThread(const __grid_constant__ Task task) {
    const int64_t i = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    if (i < task.count) task(static_cast<uint32_t>(i));
}

template <class Task>
__global__ void byWarp(const __grid_constant__ Task task) {
    const int64_t piece = int64_t{blockIdx.x} * (kThreads / kWarp) + threadIdx.x / kWarp;
    Warp team{threadIdx.x % kWarp};
    if (piece < task.count) task(static_cast<uint32_t>(piece), team);
}

__global__ void byBlock(const __grid_constant__ device::HistogramTask task) {
    __shared__ uint32_t window[device::HistogramPart::kWindow];
    __shared__ Block::Reducer::TempStorage storage;
    __shared__ double total;
    Block team{threadIdx.x, kThreads, window, &storage, &total};
    task(blockIdx.x, team);
}

template <class Task>
void launchTask(const Task& task, cudaStream_t stream) {
    static_assert(sizeof task <= 4096, "more than a kernel's arguments hold");
    const auto blocks = [&](int64_t each) { return static_cast<uint32_t>((task.count + each - 1) / each); };
    if constexpr (std::is_same_v<Task, device::HistogramTask>) {
        byBlock<<<blocks(1), kThreads, 0, stream>>>(task);
    } else if constexpr (device::kIsByTeam<Task>) {
        byWarp<<<blocks(kThreads / kWarp), kThreads, 0, stream>>>(task);
    } else {
        byThread<<<blocks(kThreads), kThreads, 0, stream>>>(task);
    }
}

}  // namespace

void launch(const device::Task& task, cudaStream_t stream) {
    std::visit([&](const auto& chosen) { launchTask(chosen, stream); }, task);
    check(cudaGetLastError(), "to launch a kernel");
}

}  // namespace ql::cuda
