#include "kernels/device/integer_product.h"

#include "kernels/movement.h"

namespace ql::device {
namespace {

int64_t padded(int64_t size) { return ceilDiv(size, kVectorBytes) * kVectorBytes; }
int shiftOf(const Tensor& bytes) { return bytes.type() == DType::UInt8 ? 128 : 0; }

bool hasPlainWeights(const Operands& operands) {
    return operands.w.type() == DType::Int8 && operands.wZero.empty() && operands.packer &&
           operands.w.device() == nullptr;
}

Tensor totalsOf(const Tensor& rows, ZeroPoint zero) {
    Tensor totals(DType::Int32, {rows.dim(0)}, Layout::Plain, rows.device());
    launch(totals,
           RowTotalsTask{totals.size(), rows.data<int8_t>(), totals.data<int32_t>(), narrowed(rows.dim(1)), zero});
    return totals;
}

}  // namespace

IntegerProduct::IntegerProduct(const Operands& operands, const Slide& slide, const Matrices& sizes)
    : slide_(slide), channels_(sizes.depth), columns_(sizes.columns) {
    Device& device = *operands.x.device();
    const int64_t depth = padded(channels_ * slide.taps());
    const int64_t columns = padded(columns_);
    const int64_t largest = std::max({sizes.rows * depth, sizes.rows * columns, columns * depth});
    const bool canLayOutWeights =
        (sizes.wStride == 0 && hasPlainWeights(operands)) || device.has(DeviceKernel::IntegerProduct);
    if (!isByte(operands.x.type()) || largest > INT32_MAX / sizes.batch || !canLayOutWeights) return;
    sizes_ = {sizes.batch,       sizes.rows, narrowed(depth),
              narrowed(columns), true,       sizes.wStride == 0 ? 0 : narrowed(columns * depth)};
    kernel_ = prepare(device, LibraryProduct{DType::Int8, sizes_});
}

std::pair<Tensor, Tensor> IntegerProduct::packOnCpu(const Operands& operands, const std::string& form,
                                                    const Arrangement& byChannel) {
    const auto pad = [&](const Tensor& given) {
        return padToMultiple(padToMultiple(byChannel(given), 1, kVectorBytes), 0, kVectorBytes);
    };
    const auto total = [&](const Tensor& given) {
        return ql::reduce(byChannel(given).to(DType::Int32), {false, true}, Reduction::Sum);
    };
    return {kit_.weights(operands, "int8 " + form, pad), kit_.weights(operands, "totals " + form, total)};
}

std::pair<Tensor, Tensor> IntegerProduct::packOnDevice(const Operands& operands, const std::string& form,
                                                       const Arrangement& byChannel) {
    const int64_t extra = sizes_.columns - columns_;
    const Slide overColumns = slideOf({{columns_}, {sizes_.columns}, {1}, {1}, {1}, {0}, {extra}});
    const Tensor w = kit_.weights(operands, "shifted " + form, [&](const Tensor& given) {
        return patchesOf(byChannel(given.on(operands.x.device())), overColumns, channels_ * slide_.taps(),
                         int64_t{sizes_.batch} * sizes_.columns, {});
    });
    return {w, totalsOf(w, {})};
}

Tensor IntegerProduct::patchesOf(const Tensor& x, const Slide& slide, int64_t channels, int64_t rows,
                                 ZeroPoint zero) const {
    Tensor patches(DType::Int8, {rows, sizes_.depth}, Layout::Plain, x.device());
    const bool isWide = allowsLanes(x, channels) && channels % kVectorBytes == 0;
    launch(patches,
           PatchTask{patches.size() / (isWide ? kVectorBytes : 1), isWide, x.data<uint8_t>(), patches.data<int8_t>(),
                     narrowed(channels), sizes_.depth, slide, static_cast<uint8_t>(shiftOf(x)), zero});
    return patches;
}

Tensor IntegerProduct::run(const Operands& operands, const Tensor& x, const Tensor& result, size_t channelAxis,
                           const std::string& form, const Arrangement& byChannel) {
    const auto [w, wTotals] = sizes_.wStride == 0 && hasPlainWeights(operands)
                                  ? packOnCpu(operands, form, byChannel)
                                  : packOnDevice(operands, form, byChannel);
    const int64_t rows = int64_t{sizes_.batch} * sizes_.rows;
    const ZeroPoint xZero = xZeroOf(operands, shiftOf(x));
    const Tensor patches = patchesOf(x, slide_, channels_, rows, xZero);
    const Tensor sums(DType::Int32, {rows, sizes_.columns}, Layout::Plain, x.device());
    call(*x.device(), kernel_, {.x = patches.data(), .w = w.data(), .result = sums.data()});

    std::vector<int32_t> wZeros = operands.wZero;
    wZeros.resize(columns_);
    for (int32_t& zero : wZeros) zero -= shiftOf(operands.w);
    if (std::ranges::count(wZeros, 0) == columns_) wZeros.clear();
    const Tensor xTotals = wZeros.empty() ? Tensor() : totalsOf(patches, xZero);
    return kit_.finish(operands, sums, result, channelAxis,
                       {wTotals.data<int32_t>(), xZero, sizes_.rows, dataOrNull<int32_t>(xTotals),
                        kit_.weightZeros(wZeros, x.device())});
}

}  // namespace ql::device
