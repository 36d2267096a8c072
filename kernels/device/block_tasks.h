// Kernels for weights that are quantized in blocks. See BlockMatrix.
#pragma once

#include "kernels/device/lanes.h"

namespace ql::device {

/// The first value is in the lowest bits of a byte.
QL_ANYWHERE int bitsAt(const uint8_t* bytes, int64_t index, int bits) {
    return bytes[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

/// Makes rows of float32 from the columns of a packed matrix.
struct WidenTask {
    int64_t count;
    bool isWide;
    const uint8_t* x;
    const float* scale;
    const void* zeros;       // optional
    DType zeroType;          // float32, or packed like the levels
    const int32_t* indices;  // the column of each row; null for all in order
    float* result;
    uint32_t depth, block, blocks, zeroBytes;
    int bits;

    QL_ANYWHERE void operator()(uint32_t i) const { isWide ? run<kWideLanes>(i * kWideLanes) : run<1>(i); }

    template <int N>
    QL_ANYWHERE void run(uint32_t first) const {
        const int64_t column = indices != nullptr ? indices[first / depth] : first / depth;
        const uint32_t k = first % depth;
        const int64_t place = column * blocks + k / block;
        const float zero =
            zeroType == DType::Float32
                ? static_cast<const float*>(zeros)[place]
                : static_cast<float>(zeros != nullptr ? bitsAt(static_cast<const uint8_t*>(zeros) + column * zeroBytes,
                                                               k / block, bits)
                                                      : 1 << (bits - 1));
        const uint8_t* levels = x + column * blocks * (block * bits / 8);
        const float factor = scale[place];
        Lanes<N> values;
        forLanes<N>(
            [&](int lane) { values.at[lane] = (static_cast<float>(bitsAt(levels, k + lane, bits)) - zero) * factor; });
        storeLanes<N, DType::Float32>(result, first, values);
    }
};

/// Rounds each block of a row to int8 with a scale of its own, and back. A thread takes a block.
struct RoundBlocksTask {
    int64_t count;
    bool isWide;
    const float* x;
    float* result;
    uint32_t depth, block, blocks;

    QL_ANYWHERE void operator()(uint32_t i) const { isWide ? run<kWideLanes>(i) : run<1>(i); }

    template <int N>
    QL_ANYWHERE void run(uint32_t i) const {
        const uint32_t start = i % blocks * block;
        const uint32_t first = i / blocks * depth + start;
        const uint32_t last = first + (depth - start < block ? depth - start : block);
        float size = 0;
        for (uint32_t at = first; at < last; at += N) {
            const Lanes<N> values = loadLanes<N, DType::Float32>(x, at);
            forLanes<N>([&](int k) { size = fmaxf(size, fabsf(values.at[k])); });
        }
        const float inverse = size > 0 ? 127 / size : 0;
        const float scale = size / 127;
        for (uint32_t at = first; at < last; at += N) {
            Lanes<N> values = loadLanes<N, DType::Float32>(x, at);
            forLanes<N>(
                [&](int k) { values.at[k] = lesser(greater(rintf(values.at[k] * inverse), -127), 127) * scale; });
            storeLanes<N, DType::Float32>(result, at, values);
        }
    }
};

}  // namespace ql::device
