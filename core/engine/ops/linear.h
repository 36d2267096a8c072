#pragma once

#include <variant>

#include "core/engine/call.h"
#include "kernels/cpu/product.h"

namespace ql {

/// An attribute that only the engine sets. It gives a MatMul the `transB` that ONNX defines only for a Gemm.
constexpr std::string_view kReadsTransposed = "__quantlens_transB";

/// The product that a convolution or matrix node asks for, with the kernels made for the operands seen so far.
class Linear {
public:
    explicit Linear(const Node& node);  // Conv, ConvTranspose, MatMul, Gemm, or an integer form of them
    explicit Linear(bool wTransposed) : wTransposed_(wTransposed) {}  // a matrix product

    /// Fits the geometry to these operands, for the members below.
    void prepare(const Tensor& x, const Tensor& w);
    const Shape& resultShape() const { return result_; }
    int64_t channels() const;

    /// The weight's axis of output channels; -1 if no single axis is that.
    int64_t weightAxis() const;

    /// Whether adding a tensor of this shape to the result adds one value to each output channel.
    bool isChannelVector(const Shape& shape) const;

    /// Of 16-bit operands, the result may be float32 and not yet rounded.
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
    std::vector<std::pair<Shape, NamedProduct>> products_;  // by what the operands look like
    std::string kernel_;
};

/// The scales and zero points of an 8-bit product. Absent ones are invalid.
struct IntegerParameters {
    Tensor xScale, xZero, wScale, wZero;
};

/// Fills the zero points and scales of `operands`, for a prepared product. False unless x has one of each, and w one
/// for all or for each output channel.
bool setIntegerParameters(const Linear& linear, const IntegerParameters& parameters, Operands& operands);

}  // namespace ql
