#pragma once

#include "kernels/device/product_kit.h"

namespace ql::device {

/// The library's product of bytes: patches of a channels-last `x`, times the weights of each column. The library knows
/// only int8 without zero points, so unsigned bytes are shifted, and the zero points are taken off its sums.
class IntegerProduct {
public:
    /// `sizes` are not padded, and their depth is the channels of x.
    IntegerProduct(const Operands& operands, const Slide& slide, const Matrices& sizes);

    bool isPossible() const { return kernel_.run != nullptr; }

    /// `byChannel` turns the weights into [matrices..., columns, taps × channels].
    Tensor run(const Operands& operands, const Tensor& x, const Tensor& result, size_t channelAxis,
               const std::string& form, const Arrangement& byChannel);

private:
    /// The padded weights, and each column's total.
    std::pair<Tensor, Tensor> packOnCpu(const Operands& operands, const std::string& form,
                                        const Arrangement& byChannel);
    std::pair<Tensor, Tensor> packOnDevice(const Operands& operands, const std::string& form,
                                           const Arrangement& byChannel);
    Tensor patchesOf(const Tensor& x, const Slide& slide, int64_t channels, int64_t rows, ZeroPoint zero) const;

    Slide slide_;
    int64_t channels_, columns_;
    Matrices sizes_{};  // padded
    LibraryKernel kernel_;
    Kit kit_;
};

}  // namespace ql::device
