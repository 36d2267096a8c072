// What convolutions and matrix products need beside the libraries' calls. Each thread makes one element.
#pragma once

#include "kernels/device/tasks.h"

namespace ql::device {

/// Turns sums into results, as Operands describes. Element i is in channel i / inner % channels.
struct FinishTask {
    int64_t count;
    const void* sums;  // float32 or int32; may be `result`
    DType sumType;
    uint32_t channels, inner;
    uint32_t pitch;               // of a row of sums, which may be longer than `channels` where `inner` is 1
    const int32_t* weightTotals;  // optional, like the next three
    const float* scales;
    const float* bias;
    const float* residual;
    int32_t xZero;  // times a channel's weight total, it comes off each sum
    float low, high;
    void* result;
    DType type;
    float resultScale, resultZero;

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint32_t channel = i / inner % channels;
        const int64_t at = pitch == channels ? i : int64_t{i / channels} * pitch + channel;
        float value = 0;
        if (sumType == DType::Int32) {
            const int32_t sum =
                static_cast<const int32_t*>(sums)[at] - (weightTotals != nullptr ? xZero * weightTotals[channel] : 0);
            if (type == DType::Int32) {
                static_cast<int32_t*>(result)[i] = sum;
                return;
            }
            value = static_cast<float>(sum) * scales[channel];
        } else {
            value = static_cast<const float*>(sums)[at];
        }
        if (bias != nullptr) value += bias[channel];
        if (residual != nullptr) value += residual[i];
        value = lesser(greater(value, low), high);
        if (type == DType::UInt8) value = quantizeValue(value, resultScale, resultZero, 0, 255);
        if (type == DType::Int8) value = quantizeValue(value, resultScale, resultZero, -128, 127);
        store(result, type, i, value);
    }
};

/// Rows of int8 for an integer matrix product: one for each output position of a channels-last image, holding its taps.
/// Unsigned bytes are shifted down by 128, and so is their zero point.
struct PatchTask {
    int64_t count;
    const uint8_t* x;
    int8_t* rows;
    uint32_t channels, pitch;
    Slide slide;
    uint8_t shift;  // 128 or 0
    int8_t zero;    // already shifted

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint32_t row = i / pitch;
        const uint32_t tap = i % pitch / channels;
        const int32_t source = tap < slide.taps() ? slide.source(row % slide.outputs(), tap) : Slide::kInPadding;
        rows[i] =
            source < 0
                ? zero
                : static_cast<int8_t>(
                      x[(int64_t{row / slide.outputs()} * slide.inputs() + source) * channels + i % pitch % channels] ^
                      shift);
    }
};

/// Sums products of floats in float32, and of bytes exactly, less their zero points.
struct Summer {
    const void* x;
    const void* w;
    DType xType, wType;
    int32_t xZero;
    const int32_t* wZero;  // optional
    void* sums;

    struct Total {
        float real = 0;
        int32_t whole = 0;
    };

    QL_ANYWHERE bool isExact() const { return xType == DType::UInt8 || xType == DType::Int8; }

    QL_ANYWHERE void add(Total& total, int64_t xAt, int64_t wAt, uint32_t channel) const {
        const float a = load(x, xType, xAt);
        const float b = load(w, wType, wAt);
        if (isExact()) {
            total.whole +=
                (static_cast<int32_t>(a) - xZero) * (static_cast<int32_t>(b) - (wZero != nullptr ? wZero[channel] : 0));
        } else {
            total.real = fmaf(a, b, total.real);
        }
    }

    QL_ANYWHERE void put(uint32_t i, const Total& total) const {
        static_cast<int32_t*>(sums)[i] = isExact() ? total.whole : sameBits<int32_t>(total.real);
    }
};

/// Any convolution, from channels-last to channels-last, with ONNX's weights: for what the libraries do not take.
struct DirectConvolutionTask {
    int64_t count;
    Summer summer;
    uint32_t groups, inputs, outputs;  // channels of one group
    Slide slide;

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint32_t channel = i % (groups * outputs);
        const uint32_t row = i / (groups * outputs);
        const uint32_t first = channel / outputs * inputs;
        Summer::Total total;
        for (uint32_t tap = 0; tap < slide.taps(); ++tap) {
            const int32_t source = slide.source(row % slide.outputs(), tap);
            if (source < 0) continue;
            const int64_t pixel = (int64_t{row / slide.outputs()} * slide.inputs() + source) * groups * inputs + first;
            for (uint32_t k = 0; k < inputs; ++k) {
                const int64_t filter =
                    slide.transposed ? int64_t{first + k} * outputs + channel % outputs : int64_t{channel} * inputs + k;
                summer.add(total, pixel + k, filter * slide.taps() + tap, channel);
            }
        }
        summer.put(i, total);
    }
};

/// A stack of row-major products. A stride of 0 shares one matrix of weights.
struct Matrices {
    uint32_t batch, rows, depth, columns;
    bool transposed;  // the weights are [columns, depth]
    uint32_t wStride;
};

struct DirectProductTask {
    int64_t count;
    Summer summer;
    Matrices sizes;

    QL_ANYWHERE void operator()(uint32_t i) const {
        const uint32_t column = i % sizes.columns;
        const int64_t row = i / sizes.columns;
        const int64_t matrix = row / sizes.rows * sizes.wStride;
        Summer::Total total;
        for (int64_t k = 0; k < sizes.depth; ++k)
            summer.add(total, row * sizes.depth + k,
                       matrix + (sizes.transposed ? int64_t{column} * sizes.depth + k : k * sizes.columns + column),
                       column);
        summer.put(i, total);
    }
};

}  // namespace ql::device
