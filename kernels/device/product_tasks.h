// What convolutions and matrix products need beside the libraries' calls.
#pragma once

#include "kernels/device/tasks.h"

namespace ql::device {

/// A zero point that the CPU knows, or that an earlier kernel has computed.
struct ZeroPoint {
    int32_t known;
    const uint8_t* computed;  // optional; is added

    QL_ANYWHERE int32_t get() const { return computed != nullptr ? known + *computed : known; }
};

/// Turns sums into results, as Operands describes. Element i is in channel i / inner % channels. Lanes are neighbouring
/// channels where `inner` is 1, and else all of one channel.
struct Epilogue {
    uint32_t channels, inner;
    const float* scales;  // optional, like the next two
    const float* bias;
    const float* residual;
    float low, high;
    void* result;
    DType type;
    float resultScale, resultZero;

    QL_ANYWHERE uint32_t channelOf(uint32_t i) const { return (inner == 1 ? i : i / inner) % channels; }

    template <int N>
    QL_ANYWHERE void write(uint32_t first, uint32_t channel, Lanes<N> values) const {
        const auto ofChannels = [&](const float* all) {
            return inner == 1 ? loadLanes<N, DType::Float32>(all, channel) : splat<N>(all[channel]);
        };
        const auto add = [&](const Lanes<N>& terms) { forLanes<N>([&](int k) { values.at[k] += terms.at[k]; }); };
        if (scales != nullptr) {
            const Lanes<N> factors = ofChannels(scales);
            forLanes<N>([&](int k) { values.at[k] *= factors.at[k]; });
        }
        if (bias != nullptr) add(ofChannels(bias));
        if (residual != nullptr) add(loadLanes<N, DType::Float32>(residual, first));
        forLanes<N>([&](int k) { values.at[k] = lesser(greater(values.at[k], low), high); });
        if (type == DType::UInt8 || type == DType::Int8) {
            const float least = type == DType::Int8 ? -128 : 0;
            forLanes<N>([&](int k) {
                values.at[k] = quantizeValue(values.at[k], resultScale, resultZero, least, least + 255);
            });
        }
        storeLanes(result, type, first, values);
    }
};

/// What the zero points take off the library's sums of bytes:
/// sum of (x - xZero) (w - wZero) = sum of x w - xZero × sum of w - wZero × sum of (x - xZero)
struct ZeroTerms {
    const int32_t* wTotals;  // [matrices, pitch]; null if there is nothing to take off
    ZeroPoint xZero;
    uint32_t rows;           // of a matrix
    const int32_t* xTotals;  // for each row; null if the weights have no zero points
    const int32_t* wZeros;
};

struct FinishTask {
    int64_t count;
    bool isWide;
    const void* sums;  // floats or int32; may be the result
    DType sumType;
    uint32_t pitch;  // of a row of sums, which may be longer than the channels where those vary fastest
    ZeroTerms zeros;
    Epilogue epilogue;

    QL_ANYWHERE void operator()(uint32_t i) const { isWide ? run<kWideLanes>(i * kWideLanes) : run<1>(i); }

    template <int N>
    QL_ANYWHERE void run(uint32_t first) const {
        const uint32_t channel = epilogue.channelOf(first);
        if (sumType != DType::Int32) return epilogue.write(first, channel, loadLanes<N>(sums, sumType, first));
        const uint32_t row = first / epilogue.channels;
        const auto read = [](const void* all, int64_t at) { return readWords<4 * N>(all, 4 * at); };
        Words<4 * N> whole = read(sums, pitch == epilogue.channels ? first : int64_t{row} * pitch + channel);
        const auto takeOff = [&](const Words<4 * N>& terms, uint32_t factor) {
            forLanes<N>([&](int k) { whole.at[k] -= terms.at[k] * factor; });
        };
        if (zeros.wTotals != nullptr)
            takeOff(read(zeros.wTotals, row / zeros.rows * pitch + channel), zeros.xZero.get());
        if (zeros.xTotals != nullptr) takeOff(read(zeros.wZeros, channel), zeros.xTotals[row]);
        if (epilogue.type == DType::Int32) return writeWords(epilogue.result, int64_t{4} * first, whole);
        Lanes<N> values;
        forLanes<N>([&](int k) { values.at[k] = decode(DType::Int32, whole.at[k]); });
        epilogue.write(first, channel, values);
    }
};

/// Rows of int8 for an integer matrix product: one for each output position of a channels-last image, holding its taps.
/// Unsigned bytes are shifted down by 128, and so is their zero point.
struct PatchTask {
    int64_t count;
    bool isWide;  // then a thread makes a vector of bytes
    const uint8_t* x;
    int8_t* rows;
    uint32_t channels, pitch;
    Slide slide;
    uint8_t shift;   // 128 or 0
    ZeroPoint zero;  // already shifted; it fills the padding

    QL_ANYWHERE void operator()(uint32_t thread) const {
        constexpr uint32_t kEachByte = 0x01010101;
        const uint32_t i = isWide ? thread * kVectorBytes : thread;
        const uint32_t row = i / pitch;
        const uint32_t tap = i % pitch / channels;
        const int32_t source = tap < slide.taps() ? slide.source(row % slide.outputs(), tap) : Slide::kInPadding;
        const int64_t at = (int64_t{row / slide.outputs()} * slide.inputs() + source) * channels + i % pitch % channels;
        if (!isWide) {
            rows[i] = static_cast<int8_t>(source < 0 ? zero.get() : x[at] ^ shift);
            return;
        }
        Words<kVectorBytes> words = source < 0 ? Words<kVectorBytes>{} : readWords<kVectorBytes>(x, at);
        const uint32_t flipped = (source < 0 ? static_cast<uint8_t>(zero.get()) : shift) * kEachByte;
        forLanes<kVectorBytes / 4>([&](int k) { words.at[k] ^= flipped; });
        writeWords(rows, i, words);
    }
};

/// The sum of each row of patches, less the zero point of each value.
struct RowTotalsTask {
    int64_t count;
    const int8_t* x;
    int32_t* result;
    uint32_t pitch;
    ZeroPoint zero;

    QL_ANYWHERE void operator()(uint32_t row) const {
        int32_t total = -zero.get() * static_cast<int32_t>(pitch);
        for (uint32_t at = 0; at < pitch; at += kVectorBytes) {
            const auto words = readWords<kVectorBytes>(x, int64_t{row} * pitch + at);
            forLanes<kVectorBytes>([&](int k) { total += static_cast<int8_t>(words.at[k / 4] >> (k % 4 * 8)); });
        }
        result[row] = total;
    }
};

/// A depthwise convolution with its epilogue, from channels-last to channels-last. It sums in float32, which is exact
/// for bytes over up to kMostExactTaps taps.
struct DepthwiseTask {
    static constexpr uint32_t kMostExactTaps = (1 << 24) / (255 * 255);

    int64_t count;
    bool isWide;
    const void* x;
    DType xType;
    ZeroPoint xZero;
    const float* weights;  // [taps, channels], less their zero points
    Slide slide;
    Epilogue epilogue;

    QL_ANYWHERE void operator()(uint32_t i) const { isWide ? run<kWideLanes>(i * kWideLanes) : run<1>(i); }

    template <int N>
    QL_ANYWHERE void run(uint32_t first) const {
        const uint32_t channels = epilogue.channels;
        const uint32_t channel = first % channels;
        const uint32_t row = first / channels;
        const int64_t image = int64_t{row / slide.outputs()} * slide.inputs();
        const auto zero = static_cast<float>(xZero.get());
        Lanes<N> sums = splat<N>(0);
        slide.forEachTap(row % slide.outputs(), [&](uint32_t tap, int32_t source) {
            if (source < 0) return;
            const Lanes<N> a = loadLanes<N>(x, xType, (image + source) * channels + channel);
            const Lanes<N> b = loadLanes<N, DType::Float32>(weights, tap * channels + channel);
            forLanes<N>([&](int k) { sums.at[k] = fmaf(a.at[k] - zero, b.at[k], sums.at[k]); });
        });
        epilogue.write(first, channel, sums);
    }
};

/// Sums products of floats in float32, and of bytes exactly, less their zero points.
struct Summer {
    const void* x;
    const void* w;
    DType xType, wType;
    ZeroPoint xZero;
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
            total.whole += (static_cast<int32_t>(a) - xZero.get()) *
                           (static_cast<int32_t>(b) - (wZero != nullptr ? wZero[channel] : 0));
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
