// Neighbouring elements that one thread reads and writes together, in accesses of up to 16 bytes.
//
// Every buffer starts at, and is as long as, a multiple of 256 bytes. So the last thread of a tensor may read and write
// a whole group of lanes, even if the tensor ends inside it.
#pragma once

#include "kernels/device/element.h"

namespace ql::device {

constexpr int kVectorBytes = 16;
/// The lanes of a task that `isWide`. One that is not has a single lane, and takes any size and any type.
constexpr int kWideLanes = 8;

template <int N>
struct Lanes {
    float at[N];
};

template <int Bytes>
struct alignas(Bytes < kVectorBytes ? Bytes : kVectorBytes) Words {
    uint32_t at[Bytes / 4];
};

/// The `offset` is in bytes. A GPU faults on a misaligned access, and so does the CPU here, so that tests find one.
template <int Bytes>
QL_ANYWHERE Words<Bytes> readWords(const void* data, int64_t offset) {
    const char* place = static_cast<const char*>(data) + offset;
#ifdef __CUDA_ARCH__
    return *reinterpret_cast<const Words<Bytes>*>(place);
#else
    if (reinterpret_cast<uintptr_t>(place) % alignof(Words<Bytes>) != 0) __builtin_trap();
    Words<Bytes> words;
    memcpy(&words, place, Bytes);
    return words;
#endif
}

template <int Bytes>
QL_ANYWHERE void writeWords(void* data, int64_t offset, const Words<Bytes>& words) {
    char* place = static_cast<char*>(data) + offset;
#ifdef __CUDA_ARCH__
    *reinterpret_cast<Words<Bytes>*>(place) = words;
#else
    if (reinterpret_cast<uintptr_t>(place) % alignof(Words<Bytes>) != 0) __builtin_trap();
    memcpy(place, &words, Bytes);
#endif
}

template <int N, class Work>
QL_ANYWHERE void forLanes(const Work& work) {
    QL_UNROLL
    for (int k = 0; k < N; ++k) work(k);
}

template <int N>
QL_ANYWHERE Lanes<N> splat(float value) {
    Lanes<N> lanes;
    QL_UNROLL
    for (int k = 0; k < N; ++k) lanes.at[k] = value;
    return lanes;
}

/// Elements `first` to `first + N`, where `first` is a multiple of N.
template <int N, DType Type>
QL_ANYWHERE Lanes<N> loadLanes(const void* data, int64_t first) {
    constexpr int kBytes = bytesOf(Type);
    if constexpr (N == 1) {
        return {load(data, Type, first)};
    } else {
        const auto words = readWords<N * kBytes>(data, first * kBytes);
        Lanes<N> lanes;
        QL_UNROLL
        for (int k = 0; k < N; ++k) lanes.at[k] = decode(Type, words.at[k * kBytes / 4] >> (k * kBytes % 4 * 8));
        return lanes;
    }
}

template <int N, DType Type>
QL_ANYWHERE void storeLanes(void* data, int64_t first, const Lanes<N>& lanes) {
    constexpr int kBytes = bytesOf(Type);
    if constexpr (N == 1) {
        store(data, Type, first, lanes.at[0]);
    } else {
        Words<N * kBytes> words{};
        QL_UNROLL
        for (int k = 0; k < N; ++k) words.at[k * kBytes / 4] |= encode(Type, lanes.at[k]) << (k * kBytes % 4 * 8);
        writeWords(data, first * kBytes, words);
    }
}

/// The types that the next two functions take in more than one lane.
QL_ANYWHERE constexpr bool hasLanes(DType type) {
    return type == DType::Float32 || type == DType::Float16 || type == DType::BFloat16 || type == DType::Int8 ||
           type == DType::UInt8;
}

template <int N>
QL_ANYWHERE Lanes<N> loadLanes(const void* data, DType type, int64_t first) {
    if constexpr (N == 1) {
        return {load(data, type, first)};
    } else {
        switch (type) {
            case DType::Float16: return loadLanes<N, DType::Float16>(data, first);
            case DType::BFloat16: return loadLanes<N, DType::BFloat16>(data, first);
            case DType::Int8: return loadLanes<N, DType::Int8>(data, first);
            case DType::UInt8: return loadLanes<N, DType::UInt8>(data, first);
            default: return loadLanes<N, DType::Float32>(data, first);
        }
    }
}

template <int N>
QL_ANYWHERE void storeLanes(void* data, DType type, int64_t first, const Lanes<N>& lanes) {
    if constexpr (N == 1) {
        store(data, type, first, lanes.at[0]);
    } else {
        switch (type) {
            case DType::Float16: return storeLanes<N, DType::Float16>(data, first, lanes);
            case DType::BFloat16: return storeLanes<N, DType::BFloat16>(data, first, lanes);
            case DType::Int8:
            case DType::UInt8: return storeLanes<N, DType::UInt8>(data, first, lanes);  // the same bits
            default: return storeLanes<N, DType::Float32>(data, first, lanes);
        }
    }
}

}  // namespace ql::device
