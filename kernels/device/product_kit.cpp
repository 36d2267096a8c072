#include "kernels/device/product_kit.h"

#include <cstring>

namespace ql::device {

const Tensor& Mirror::of(const Tensor& values, Device* device) {
    if (!values.valid() || values.device() != nullptr) {
        source_ = {};
        return copy_ = values;
    }
    if (!source_.valid() || source_.byteSize() != values.byteSize() ||
        std::memcmp(source_.data(), values.data(), values.byteSize()) != 0)
        copy_ = values.on(device);
    source_ = values;
    return copy_;
}

Tensor Kit::weights(const Operands& operands, const std::string& form, const Arrangement& arrange) {
    Device* device = operands.x.device();
    if (!operands.packer) return arrange(operands.w).on(device);
    const auto pack = [&] { return device->keep(arrange(operands.w)); };
    Tensor& kept = weights_[form];
    if (!kept.valid()) kept = operands.packer(formatted("{} {}", device->name(), form), pack);
    return kept.on(device);
}

const int32_t* Kit::weightZeros(const std::vector<int32_t>& zeros, Device* device) {
    return dataOrNull<int32_t>(zeros_.of(zeros.empty() ? Tensor() : Tensor::of(zeros), device));
}

Summer Kit::summer(const Operands& operands, const Tensor& x, const Tensor& w, const Tensor& sums) {
    return {x.data(),   w.data(), x.type(), w.type(), xZeroOf(operands), weightZeros(operands.wZero, x.device()),
            sums.data()};
}

Epilogue Kit::epilogue(const Operands& operands, const Tensor& result, size_t channelAxis) {
    return {narrowed(result.shape()[channelAxis]),
            narrowed(result.strides()[channelAxis]),
            dataOrNull<float>(scales_.of(operands.scales, result.device())),
            dataOrNull<float>(bias_.of(operands.bias.to(DType::Float32), result.device())),
            dataOrNull<float>(operands.residual),
            operands.low,
            operands.high,
            result.data(),
            result.type(),
            operands.resultScale,
            static_cast<float>(operands.resultZero)};
}

Tensor Kit::finish(Operands operands, const Tensor& sums, const Tensor& result, size_t channelAxis,
                   const ZeroTerms& zeros) {
    if (sums.data() == result.data() && !operands.bias.valid() && !operands.residual.valid() && !operands.clips())
        return result;
    operands.residual = operands.residual.on(result.device()).inLayout(result.layout());
    const Epilogue rest = epilogue(operands, result, channelAxis);
    const bool hasRows = zeros.wTotals != nullptr;
    const bool isWide = allowsLanes(operands.x, hasRows || rest.inner == 1 ? rest.channels : rest.inner);
    launch(result, FinishTask{threadsFor(result, isWide), isWide, sums.data(), sums.type(),
                              hasRows ? narrowed(sums.dim(-1)) : rest.channels, zeros, rest});
    return result;
}

Tensor Kit::callAndFinish(const LibraryKernel& kernel, const LibraryEpilogue& done, Operands operands,
                          const Tensor& sums, const Tensor& result, size_t channelAxis) {
    const Tensor bias = done.addsBias ? ownBias(operands) : Tensor();
    const Tensor residual =
        done.addsResidual ? operands.residual.on(result.device()).inLayout(result.layout()) : Tensor();
    call(*result.device(), kernel,
         {operands.x.data(), operands.w.data(), dataOrNull<char>(bias), dataOrNull<char>(residual), sums.data()});
    if (done.addsBias) operands.bias = {};
    if (done.addsResidual) operands.residual = {};
    if (done.rectifies) operands.low = -HUGE_VALF;
    return finish(std::move(operands), sums, result, channelAxis);
}

void call(Device& device, const LibraryKernel& kernel, LibraryOperands operands, const std::function<void()>& before) {
    const std::shared_ptr<void> workspace = device.allocate(kernel.workspaceBytes);
    operands.workspace = workspace.get();
    device.withRoom([&] {
        if (before) before();
        kernel.run(operands);
    });
}

void checkOperands(const Operands& operands, DeviceKernel kernel) {
    operands.x.device()->need(kernel, operands.x.type());
    if (!hasLanes(operands.x.type()) || operands.x.size() == 0 || operands.w.size() == 0)
        unsupported("a device has no product of these operands");
}

ZeroPoint xZeroOf(const Operands& operands, int shift) {
    return {operands.xZero - shift, dataOrNull<uint8_t>(operands.computedZero)};
}

DType resultTypeOf(const Operands& operands) {
    return isHalf(operands.x.type()) && operands.mayRound ? operands.x.type() : operands.result;
}

Tensor sumsFor(const Operands& operands, const Tensor& result) {
    const DType type = isByte(operands.x.type()) ? DType::Int32 : DType::Float32;
    return type == result.type() ? result : Tensor(type, result.shape(), result.layout(), result.device());
}

// The library's own Relu is never used, since it turns NaN into 0.
FloatProduct::FloatProduct(const Operands& operands, const Matrices& sizes) {
    Device& device = *operands.x.device();
    const DType type = operands.x.type();
    if (!isFloat(type)) return;
    const LibraryEpilogue wanted{isHalf(type), operands.bias.valid(), operands.residual.valid()};
    const bool mayRound = operands.mayRound && device.has(DeviceKernel::RoundedProduct, type);
    const bool mayAdd =
        device.has(DeviceKernel::ProductEpilogue, type) && (!wanted.addsBias || operands.bias.type() == type);
    const bool adds = wanted.addsBias || wanted.addsResidual;
    // A pass that clips float32 adds the rest at no cost.
    if (wanted.rounds ? mayRound && (!adds || mayAdd) : adds && mayAdd && !operands.clips())
        kernel_ = prepare(device, LibraryProduct{type, sizes, wanted});
    if (kernel_.run) {
        epilogue_ = wanted;
    } else {
        kernel_ = prepare(device, LibraryProduct{type, sizes});
    }
}

Tensor FloatProduct::run(Kit& kit, const Operands& operands, const Tensor& result, size_t channelAxis) const {
    return kit.callAndFinish(kernel_, epilogue_, operands, epilogue_.rounds ? result : sumsFor(operands, result),
                             result, channelAxis);
}

}  // namespace ql::device
