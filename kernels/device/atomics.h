// Updates that many threads make to one place in memory.
#pragma once

#include <atomic>

#include "kernels/device/element.h"

namespace ql::device {

/// Bits that rise with the value, and are never 0 for a finite one: zeroed memory then means "none yet".
QL_ANYWHERE uint32_t orderedBits(float x) {
    return sameBits<int32_t>(x) < 0 ? ~sameBits<uint32_t>(x) : sameBits<uint32_t>(x) | 0x80000000U;
}
QL_ANYWHERE float fromOrderedBits(uint32_t bits) {
    return bits == 0 ? -HUGE_VALF : sameBits<float>(bits >= 0x80000000U ? bits & 0x7FFFFFFFU : ~bits);
}

/// The 64-bit type that CUDA's atomic functions take, which uint64_t is not.
using Counter = unsigned long long;

template <class T>
QL_ANYWHERE void addAtomically(T* total, T value) {
#ifdef __CUDA_ARCH__
    atomicAdd(total, value);
#else
    std::atomic_ref(*total) += value;
#endif
}

template <class T>
QL_ANYWHERE void raiseAtomically(T* greatest, T value) {
#ifdef __CUDA_ARCH__
    if (value > *greatest) atomicMax(greatest, value);  // a stale read only costs a needless update
#else
    const std::atomic_ref shared(*greatest);
    for (T seen = shared; seen < value && !shared.compare_exchange_weak(seen, value);) {
    }
#endif
}

}  // namespace ql::device
