#pragma once

#include "kernels/device/element.h"

namespace ql::device {

/// From a position in row-major order to an offset in memory.
struct Walk {
    static constexpr int kMostAxes = 6;

    int rank;
    uint32_t sizes[kMostAxes];
    int32_t strides[kMostAxes];

    QL_ANYWHERE int64_t offset(uint32_t position) const { return offset(position, rank); }

    /// A caller that knows the rank as a constant passes it, so that the loop is unrolled.
    QL_ANYWHERE int64_t offset(uint32_t position, int axes) const {
        int64_t sum = 0;
        for (int axis = axes - 1; axis > 0; position /= sizes[axis--])
            sum += int64_t{strides[axis]} * (position % sizes[axis]);
        return sum + int64_t{strides[0]} * position;
    }
};

/// An element-wise program with its operands. Calling it interprets the program for one element. A generated kernel
/// (see chain.h) takes the same task, and reads only its pointers, sizes and constants.
struct ProgramTask {
    static constexpr int kMostSteps = 96;
    static constexpr int kMostInputs = 16;

    struct Input {
        const void* data;
        DType type;
        Walk walk;
    };
    struct Step {
        Fn fn;
        uint8_t a, b, c;
        float low, high;
    };

    int64_t count;
    void* result;
    DType type;
    int stepCount;
    Step steps[kMostSteps];
    Input inputs[kMostInputs];

    QL_ANYWHERE void operator()(uint32_t i) const {
        float values[kMostSteps];
        values[0] = 0;  // what unused operands read
        for (int k = 0; k < stepCount; ++k) {
            const Step step = steps[k];
            values[k] =
                step.fn == Fn::Load
                    ? load(inputs[step.a].data, inputs[step.a].type, inputs[step.a].walk.offset(i))
                    : computeValue(step.fn, values[step.a], values[step.b], values[step.c], step.low, step.high);
        }
        store(result, type, i, values[stepCount - 1]);
    }
};

}  // namespace ql::device
