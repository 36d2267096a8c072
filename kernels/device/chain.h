// The parts from which the kernel of an element-wise chain is generated: one call for each instruction of its program.
// The functions and types are constants there, so the compiler keeps every value in a register.
#pragma once

#include "kernels/device/lanes.h"
#include "kernels/device/program_task.h"

namespace ql::device {

/// Where the elements lie that one thread reads from an input.
enum class Access : uint8_t {
    Adjacent,   // side by side, and aligned
    Same,       // all are one element, which is broadcast
    Scattered,  // anywhere
};

template <int N, DType Type, Access Kind, int Rank>
QL_ANYWHERE Lanes<N> readInput(const ProgramTask& task, int index, uint32_t first) {
    const ProgramTask::Input& input = task.inputs[index];
    if constexpr (Kind == Access::Adjacent) {
        return loadLanes<N, Type>(input.data, Rank == 1 ? first : input.walk.offset(first, Rank));
    } else if constexpr (Kind == Access::Same) {
        return splat<N>(load(input.data, Type, input.walk.offset(first, Rank)));
    } else {
        Lanes<N> lanes;
        QL_UNROLL
        for (int k = 0; k < N; ++k)
            lanes.at[k] = first + k < task.count ? load(input.data, Type, input.walk.offset(first + k, Rank)) : 0;
        return lanes;
    }
}

template <Fn Function, int N>
QL_ANYWHERE Lanes<N> apply(const ProgramTask::Step& step, const Lanes<N>& a, const Lanes<N>& b, const Lanes<N>& c) {
    Lanes<N> lanes;
    QL_UNROLL
    for (int k = 0; k < N; ++k) lanes.at[k] = computeValue(Function, a.at[k], b.at[k], c.at[k], step.low, step.high);
    return lanes;
}

}  // namespace ql::device

// Defines `chain`, the kernel in which each thread calls runChain() for its lanes.
#ifdef __CUDACC__
#define QL_CHAIN_KERNEL(lanes)                                                               \
    extern "C" __global__ void chain(const __grid_constant__ ql::device::ProgramTask task) { \
        const int64_t first = (int64_t{blockIdx.x} * blockDim.x + threadIdx.x) * (lanes);    \
        if (first < task.count) runChain(task, static_cast<uint32_t>(first));                \
    }
#else
#define QL_CHAIN_KERNEL(lanes)                                                                      \
    extern "C" void chain(const ql::device::ProgramTask& task, int64_t thread) {                    \
        if (thread * (lanes) < task.count) runChain(task, static_cast<uint32_t>(thread * (lanes))); \
    }
#endif
