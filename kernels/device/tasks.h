// Kernels in which each thread makes one element, or a group of lanes: `task(i)` for i in [0, task.count). Pointers are
// the device's. No tensor on a device has 2^31 elements, so positions are divided in 32 bits, which a GPU does much
// faster.
#pragma once

#include "kernels/device/lanes.h"
#include "kernels/device/program_task.h"

namespace ql::device {

/// Like copyElement(), but an element may also be a vector.
QL_ANYWHERE void copyPiece(const void* from, int64_t source, void* to, int64_t target, int bytes) {
    bytes == kVectorBytes ? writeWords(to, target * kVectorBytes, readWords<kVectorBytes>(from, source * kVectorBytes))
                          : copyElement(from, source, to, target, bytes);
}

struct CopyTask {
    int64_t count;
    int bytes;
    const void* from;
    void* to;
    Walk source, target;

    QL_ANYWHERE void operator()(uint32_t i) const { copyPiece(from, source.offset(i), to, target.offset(i), bytes); }
};

/// From [outer, from, inner] to [outer, to, inner].
struct AxisChange {
    uint32_t from, to, inner;

    QL_ANYWHERE uint32_t position(uint32_t i) const { return i / inner % to; }
    QL_ANYWHERE int64_t source(uint32_t i, int32_t index) const {
        return (int64_t{i / inner / to} * from + index) * inner + i % inner;
    }
};

struct TakeTask {
    int64_t count;
    int bytes;
    const void* x;
    void* result;
    const int32_t* indices;  // -1 for the filler
    AxisChange axis;
    const void* filler;  // one element; null if no index is -1

    QL_ANYWHERE void operator()(uint32_t i) const {
        const int32_t index = indices[axis.position(i)];
        copyPiece(index < 0 ? filler : x, index < 0 ? 0 : axis.source(i, index), result, i, bytes);
    }
};

struct ResampleTask {
    int64_t count;
    const float* x;
    float* result;
    const int32_t* starts;  // of each position's taps, and the end of the last's
    const int32_t* indices;
    const float* weights;
    AxisChange axis;

    QL_ANYWHERE void operator()(uint32_t i) const {
        float sum = 0;
        for (int32_t tap = starts[axis.position(i)]; tap < starts[axis.position(i) + 1]; ++tap)
            sum += weights[tap] * x[axis.source(i, indices[tap])];
        result[i] = sum;
    }
};

/// A window over three spatial axes; fewer are padded in front with axes of size 1.
struct Slide {
    int32_t input[3], output[3], kernel[3], strides[3], dilations[3], padBegin[3], padEnd[3];
    bool transposed;

    static constexpr int32_t kInPadding = -1;
    static constexpr int32_t kPastPadding = -2;

    QL_ANYWHERE uint32_t inputs() const { return input[0] * input[1] * input[2]; }
    QL_ANYWHERE uint32_t outputs() const { return output[0] * output[1] * output[2]; }
    QL_ANYWHERE uint32_t taps() const { return kernel[0] * kernel[1] * kernel[2]; }

    /// The input position that one tap of one output position reads.
    QL_ANYWHERE int32_t source(uint32_t position, uint32_t tap) const {
        int32_t offset = 0;
        bool isInside = true;
        for (int32_t axis = 2, pitch = 1; axis >= 0; pitch *= input[axis--]) {
            const auto place = static_cast<int32_t>(position % output[axis]);
            const auto reach = static_cast<int32_t>(tap % kernel[axis]) * dilations[axis] - padBegin[axis];
            const int32_t at = transposed ? (place - reach) / strides[axis] : place * strides[axis] + reach;
            if (!transposed && at >= input[axis] + padEnd[axis]) return kPastPadding;
            isInside = isInside && at >= 0 && at < input[axis] && (!transposed || at * strides[axis] == place - reach);
            offset += isInside ? at * pitch : 0;
            position /= output[axis];
            tap /= kernel[axis];
        }
        return isInside ? offset : kInPadding;
    }

    /// Calls `visit(tap, source)` as source() would give them, without a division for each tap. Not transposed.
    template <class Visit>
    QL_ANYWHERE void forEachTap(uint32_t position, const Visit& visit) const {
        const auto start = [&](int axis, uint32_t place) {
            return static_cast<int32_t>(place) * strides[axis] - padBegin[axis];
        };
        const auto isPast = [&](int axis, int32_t at) { return at >= input[axis] + padEnd[axis]; };
        const auto isInside = [&](int axis, int32_t at) { return at >= 0 && at < input[axis]; };
        const int32_t front = start(0, position / output[2] / output[1]);
        const int32_t top = start(1, position / output[2] % output[1]);
        const int32_t left = start(2, position % output[2]);
        uint32_t tap = 0;
        for (int32_t z = front; z < front + kernel[0] * dilations[0]; z += dilations[0])
            for (int32_t y = top; y < top + kernel[1] * dilations[1]; y += dilations[1])
                for (int32_t x = left; x < left + kernel[2] * dilations[2]; x += dilations[2])
                    visit(tap++, isInside(0, z) && isInside(1, y) && isInside(2, x) ? (z * input[1] + y) * input[2] + x
                                 : isPast(0, z) || isPast(1, y) || isPast(2, x)     ? kPastPadding
                                                                                    : kInPadding);
    }
};

/// Over [outer, positions, inner], which is either layout.
struct PoolTask {
    int64_t count;
    const void* x;
    void* result;
    DType type;
    uint32_t inner;
    Slide slide;
    bool isMax, countsPadding, isWide;

    QL_ANYWHERE void operator()(uint32_t i) const { isWide ? run<kWideLanes>(i * kWideLanes) : run<1>(i); }

    template <int N>
    QL_ANYWHERE void run(uint32_t first) const {
        const AxisChange axis{slide.inputs(), slide.outputs(), inner};
        const int64_t image = axis.source(first, 0);
        Lanes<N> values = splat<N>(isMax ? -HUGE_VALF : 0);
        int counted = 0;
        slide.forEachTap(axis.position(first), [&](uint32_t, int32_t source) {
            counted += source >= 0 || (countsPadding && source == Slide::kInPadding) ? 1 : 0;
            if (source < 0) return;
            const Lanes<N> read = loadLanes<N>(x, type, image + int64_t{source} * inner);
            forLanes<N>(
                [&](int k) { values.at[k] = isMax ? fmaxf(values.at[k], read.at[k]) : values.at[k] + read.at[k]; });
        });
        if (!isMax && counted > 0) forLanes<N>([&](int k) { values.at[k] /= static_cast<float>(counted); });
        storeLanes(result, type, first, values);
    }
};

/// Kahan's summation, which is accurate at any length without float64. Most GPUs run that 64 times more slowly.
struct CompensatedSum {
    float total = 0;
    float excess = 0;

    QL_ANYWHERE void add(float value) {
        const float term = value - excess;
        const float next = total + term;
        excess = isFinite(next) ? next - total - term : 0;
        total = next;
    }
};

/// The middle axis of [outer, length, inner], in strided parts: `part` of `parts` takes every `parts`th element.
struct Fold {
    enum Kind : uint8_t { kSum, kProduct, kMax, kMin };

    const float* x;
    uint32_t length, inner;
    Kind kind;
    float weight;  // of each term of a sum: a power of two, with which the sum for a mean cannot overflow

    QL_ANYWHERE float operator()(float a, float b) const {
        if (kind <= kProduct) return kind == kSum ? a + b : a * b;
        return kind == kMax ? greater(a, b) : lesser(a, b);
    }

    QL_ANYWHERE float over(uint32_t lane, uint32_t part, uint32_t parts) const {
        const float* first = x + int64_t{lane / inner} * length * inner + lane % inner;
        if (kind == kSum) {
            CompensatedSum sum;
            for (uint32_t k = part; k < length; k += parts) sum.add(first[int64_t{k} * inner] * weight);
            return sum.total;
        }
        float total = kind == kProduct ? 1 : kind == kMax ? -HUGE_VALF : HUGE_VALF;
        for (uint32_t k = part; k < length; k += parts) total = (*this)(total, first[int64_t{k} * inner]);
        return total;
    }
};

struct ReduceColumnsTask {
    int64_t count;
    Fold fold;
    float divisor;
    float* result;

    QL_ANYWHERE void operator()(uint32_t i) const { result[i] = fold.over(i, 0, 1) / divisor; }
};

}  // namespace ql::device
