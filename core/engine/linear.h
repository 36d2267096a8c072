#pragma once

#include <variant>

#include "core/engine/call.h"
#include "kernels/cpu/product.h"

namespace ql {

/// An internal attribute that only the engine sets. It gives a MatMul the `transB` that ONNX defines only for Gemm.
constexpr std::string_view kReadsTransposed = "__quantlens_transB";

/// Computes the convolution or matrix product of one node. It creates a kernel for each combination of operand shapes
/// and types, and caches the kernels between runs.
class Linear {
public:
    explicit Linear(const Node& node);  // for Conv, ConvTranspose, MatMul, Gemm, or an integer form of them
    explicit Linear(bool wTransposed) : wTransposed_(wTransposed) {}  // for a plain matrix product

    /// Computes the shapes for these operands. Call it before using the four functions below; run() calls it itself.
    void prepare(const Tensor& x, const Tensor& w);
    const Shape& resultShape() const { return result_; }
    int64_t channels() const;

    /// Returns the weight's axis of output channels, or -1 if no single axis holds them.
    int64_t weightAxis() const;

    /// Whether adding a tensor of this shape to the result adds one value to each output channel.
    bool isChannelVector(const Shape& shape) const;

    /// Computes the result. For 16-bit float operands it may be float32, which the caller must then round.
    Tensor run(Operands operands);
    const std::string& kernel() const { return kernel_; }

private:
    NamedProduct makeProduct(const Operands& operands) const;
    Tensor multiplyWide(const Operands& operands) const;

    const Node* convolution_ = nullptr;
    bool xTransposed_ = false;
    bool wTransposed_ = false;

    Shape x_, w_, result_;
    std::variant<std::monostate, ConvShape, MatMulShape> shape_;
    std::vector<std::pair<Shape, NamedProduct>> products_;  // cached kernels, by signatureOf() their operands
    std::string kernel_;
};

/// The scales and zero points of an 8-bit convolution or matrix product. An absent parameter is an invalid tensor.
struct IntegerParameters {
    Tensor xScale, xZero, wScale, wZero;
};

/// Fills in the zero points and scales of `operands`. `linear` must have been prepared. Returns false unless the
/// parameters of x are per tensor, and those of w are per tensor or per output channel.
bool setIntegerParameters(const Linear& linear, const IntegerParameters& parameters, Operands& operands);

}  // namespace ql
