// What convolutions and matrix products share, on every device.
#pragma once

#include <cmath>
#include <functional>

#include "kernels/tensor.h"
#include "kernels/window.h"

namespace ql {

/// Returns the weights as packed for `layout`, calling `pack` only if nobody has done so before.
using Packer = std::function<Tensor(const std::string& layout, const std::function<Tensor()>& pack)>;

/// result = quantize(clip(sum of (x - xZero) (w - wZero), times scales, plus bias, plus residual))
///
/// Float operands accumulate in float32 (float64 in itself), and 8-bit operands exactly, in int32.
struct Operands {
    Tensor x;
    Tensor w;
    Packer packer;  // empty where w or wZero may change between runs

    int xZero = 0;
    std::vector<int32_t> wZero;  // empty, or one for each output channel
    Tensor scales;               // float32, one for each output channel; 8-bit operands only, and not for Int32
    Tensor bias;                 // optional; one for each output channel
    Tensor residual;             // optional; float32 operands only. Overwritten if nobody else holds its buffer
    float low = -HUGE_VALF;
    float high = HUGE_VALF;

    DType result = DType::Float32;  // or Float64; of 8-bit operands also Int8, UInt8, or Int32 for the bare sums
    float resultScale = 1;
    int resultZero = 0;
    bool mayRound = false;  // whether 16-bit operands may give a result of their own type instead
    Tensor computedZero;    // one uint8 on the device, which stands for xZero so that nobody waits for it

    bool clips() const { return low != -HUGE_VALF || high != HUGE_VALF; }
};

/// x is [batch, inChannels, input...]. w is [outChannels, inChannels / groups, kernel...], or if transposed
/// [inChannels, outChannels / groups, kernel...].
struct ConvShape {
    int64_t batch, inChannels, outChannels, groups;
    Window window;
    bool transposed = false;

    Shape resultShape() const { return window.resultShape(batch, outChannels); }
    bool isDepthwise() const { return groups > 1 && groups == inChannels && groups == outChannels; }
    /// Whether it is one matrix product of the input's pixels, as they are.
    bool isPointwise() const;
};

/// x is [batch..., rows, depth]. w is [batch..., depth, columns], or if transposed [batch..., columns, depth].
struct MatMulShape {
    MatMulShape(const Shape& x, const Shape& w, bool wTransposed);

    Shape resultShape() const;
    /// Either operand, with a matrix for each index of the batch.
    Tensor stacked(const Tensor& operand) const;

    Shape batch;  // broadcast
    int64_t rows, depth, columns;
    bool transposed;
};

/// A kernel made for operands of given shapes, types, clipping and optional parts, which it can run many times.
using Product = std::function<Tensor(Operands&)>;

struct NamedProduct {
    Product run;
    std::string name;  // of the code that runs, for profiles
};

/// Runs `plain` once for each matrix of a broadcast batch.
Tensor forEachMatrix(const MatMulShape& shape, const Operands& operands, const Product& plain);

}  // namespace ql
