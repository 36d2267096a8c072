// Kernels in which each thread makes one element: `task(i)` for i in [0, task.count). Pointers are the device's.
// No tensor on a device has 2^31 elements, so positions are divided in 32 bits, which a GPU does much faster.
#pragma once

#include "kernels/device/lanes.h"
#include "kernels/device/program_task.h"

namespace ql::device {

struct CopyTask {
    int64_t count;
    int bytes;
    const void* from;
    void* to;
    Walk source, target;

    QL_ANYWHERE void operator()(uint32_t i) const { copyElement(from, source.offset(i), to, target.offset(i), bytes); }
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
    uint64_t filler;

    QL_ANYWHERE void operator()(uint32_t i) const {
        const int32_t index = indices[axis.position(i)];
        const uint64_t constant = filler;
        index < 0 ? copyElement(&constant, 0, result, i, bytes)
                  : copyElement(x, axis.source(i, index), result, i, bytes);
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
};

/// Over [outer, positions, inner], which is either layout.
struct PoolTask {
    int64_t count;
    const void* x;
    void* result;
    DType type;
    uint32_t inner;
    Slide slide;
    bool isMax, countsPadding;

    QL_ANYWHERE void operator()(uint32_t i) const {
        const AxisChange axis{slide.inputs(), slide.outputs(), inner};
        float value = isMax ? -HUGE_VALF : 0;
        int counted = 0;
        for (uint32_t tap = 0; tap < slide.taps(); ++tap) {
            const int32_t source = slide.source(axis.position(i), tap);
            counted += source >= 0 || (countsPadding && source == Slide::kInPadding) ? 1 : 0;
            if (source < 0) continue;
            const float element = load(x, type, axis.source(i, source));
            value = isMax ? fmaxf(value, element) : value + element;
        }
        store(result, type, i, isMax || counted == 0 ? value : value / static_cast<float>(counted));
    }
};

/// The middle axis of [outer, length, inner], in strided parts: `part` of `parts` takes every `parts`th element.
struct Fold {
    enum Kind : uint8_t { kSum, kProduct, kMax, kMin };

    const float* x;
    uint32_t length, inner;
    Kind kind;

    QL_ANYWHERE double operator()(double a, double b) const {
        if (kind <= kProduct) return kind == kSum ? a + b : a * b;
        const auto first = static_cast<float>(a);
        return kind == kMax ? greater(first, static_cast<float>(b)) : lesser(first, static_cast<float>(b));
    }

    QL_ANYWHERE double over(uint32_t lane, uint32_t part, uint32_t parts) const {
        double total = kind == kSum ? 0 : kind == kProduct ? 1 : kind == kMax ? -HUGE_VAL : HUGE_VAL;
        const float* first = x + int64_t{lane / inner} * length * inner + lane % inner;
        for (uint32_t k = part; k < length; k += parts) total = (*this)(total, first[int64_t{k} * inner]);
        return total;
    }
};

struct ReduceColumnsTask {
    int64_t count;
    Fold fold;
    double divisor;
    float* result;

    QL_ANYWHERE void operator()(uint32_t i) const { result[i] = static_cast<float>(fold.over(i, 0, 1) / divisor); }
};

}  // namespace ql::device
