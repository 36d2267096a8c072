#pragma once

#include "kernels/device/lanes.h"

namespace ql::device {

/// A rotary embedding, in place, of [batch, heads, tokens, size]. A thread turns neighbouring pairs of one row.
struct RotationTask {
    int64_t count;
    bool isWide, isInterleaved;  // never both
    float* result;
    const float* cosines;  // [positions, pairs]
    const float* sines;
    const int32_t* indices;  // the position of each token of each batch
    uint32_t heads, tokens, size, pairs;

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint32_t first = isWide ? i * kWideLanes : i;
        const uint32_t row = first / pairs;
        isWide ? turn<kWideLanes>(row, positionOf(row), first % pairs) : turn<1>(row, positionOf(row), first % pairs);
    }

    template <class Row>
    QL_ANYWHERE int64_t positionOf(Row row) const {
        return indices[row / heads / tokens * tokens + row % tokens];
    }

    template <int N>
    QL_ANYWHERE void turn(int64_t row, int64_t position, uint32_t pair) const {
        const int64_t left = row * size + (isInterleaved ? 2 * pair : pair);
        const int64_t right = left + (isInterleaved ? 1 : pairs);
        const Lanes<N> a = loadLanes<N, DType::Float32>(result, left);
        const Lanes<N> b = loadLanes<N, DType::Float32>(result, right);
        const Lanes<N> cosine = loadLanes<N, DType::Float32>(cosines, position * pairs + pair);
        const Lanes<N> sine = loadLanes<N, DType::Float32>(sines, position * pairs + pair);
        Lanes<N> turned;
        forLanes<N>([&](int k) { turned.at[k] = a.at[k] * cosine.at[k] - b.at[k] * sine.at[k]; });
        storeLanes<N, DType::Float32>(result, left, turned);
        forLanes<N>([&](int k) { turned.at[k] = b.at[k] * cosine.at[k] + a.at[k] * sine.at[k]; });
        storeLanes<N, DType::Float32>(result, right, turned);
    }
};

}  // namespace ql::device
