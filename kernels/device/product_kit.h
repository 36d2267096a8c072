// What a device's matrix products and convolutions share.
#pragma once

#include "kernels/device/launch.h"

namespace ql::device {

/// A small vector's copy on the device, sent again only when its content changes.
class Mirror {
public:
    const Tensor& of(const Tensor& values, Device* device);

private:
    Tensor source_, copy_;
};

using Arrangement = std::function<Tensor(const Tensor&)>;

/// What a product keeps between runs, and the steps that all kinds share.
class Kit {
public:
    /// `arrange` works on the weights where they are. Constant ones then stay in the store; see Device::keep().
    Tensor weights(const Operands& operands, const std::string& form, const Arrangement& arrange);
    /// Null if there are none.
    const int32_t* weightZeros(const std::vector<int32_t>& zeros, Device* device);
    /// In its own type.
    const Tensor& ownBias(const Operands& operands) { return ownBias_.of(operands.bias, operands.x.device()); }

    Summer summer(const Operands& operands, const Tensor& x, const Tensor& w, const Tensor& sums);
    /// The operands' residual must already be on the device, in the result's layout.
    Epilogue epilogue(const Operands& operands, const Tensor& result, size_t channelAxis);
    /// `sums` are in `result`'s order, and may be `result`; with `zeros`, they are rows of padded length.
    Tensor finish(Operands operands, const Tensor& sums, const Tensor& result, size_t channelAxis,
                  const ZeroTerms& zeros = {});
    /// Has the library fill `sums`, and then does what its epilogue has left undone.
    Tensor callAndFinish(const LibraryKernel& kernel, const LibraryEpilogue& done, Operands operands,
                         const Tensor& sums, const Tensor& result, size_t channelAxis);

private:
    std::map<std::string, Tensor> weights_;
    Mirror zeros_, bias_, ownBias_, scales_;
};

template <class Work>
LibraryKernel prepare(Device& device, const Work& work) {
    LibraryKernel kernel;
    device.withRoom([&] { kernel = device.driver().prepare(work); });
    return kernel;
}

/// `before` runs at each attempt, since one that failed may have written to the result.
void call(Device& device, const LibraryKernel& kernel, LibraryOperands operands,
          const std::function<void()>& before = {});

void checkOperands(const Operands& operands, DeviceKernel kernel);
ZeroPoint xZeroOf(const Operands& operands, int shift = 0);
DType resultTypeOf(const Operands& operands);
/// The result itself, if it has the type of the sums.
Tensor sumsFor(const Operands& operands, const Tensor& result);

/// The library's product of floats, with as much of the epilogue as it takes.
class FloatProduct {
public:
    FloatProduct(const Operands& operands, const Matrices& sizes);

    bool isPossible() const { return kernel_.run != nullptr; }
    std::string name() const { return epilogue_.addsBias || epilogue_.addsResidual ? "cublaslt epilogue" : "cublaslt"; }
    /// x and w are on the device, as the sizes say.
    Tensor run(Kit& kit, const Operands& operands, const Tensor& result, size_t channelAxis) const;

private:
    LibraryEpilogue epilogue_;
    LibraryKernel kernel_;
};

}  // namespace ql::device
