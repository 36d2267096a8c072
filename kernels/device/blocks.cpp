#include "kernels/device/launch.h"

namespace ql::device {

Tensor widen(const BlockMatrix& w, const Shape* indices, Device& device) {
    device.need(DeviceKernel::Blocks);
    const Tensor levels = w.levels.on(&device);
    const Tensor scales = w.scales.on(&device);
    const Tensor zeros = w.zeros.on(&device);
    const Tensor places = indices != nullptr ? uploadIndices(*indices, device) : Tensor();
    Tensor result(DType::Float32, {indices != nullptr ? std::ssize(*indices) : w.columns, w.depth}, Layout::Plain,
                  &device);
    const bool isWide = allowsLanes(result, w.depth);
    launch(result,
           WidenTask{threadsFor(result, isWide), isWide, levels.data<uint8_t>(), scales.data<float>(),
                     dataOrNull<char>(zeros), zeros.type(), dataOrNull<int32_t>(places), result.data<float>(),
                     narrowed(w.depth), narrowed(w.block), narrowed(w.blocks()), narrowed(w.zeroBytes()), w.bits});
    return result;
}

Tensor roundInputBlocks(const Tensor& x, int64_t block) {
    x.device()->need(DeviceKernel::Blocks);
    const int64_t depth = x.dim(-1);
    const int64_t blocks = ceilDiv(depth, block);
    Tensor result(DType::Float32, x.shape(), Layout::Plain, x.device());
    launch(result, RoundBlocksTask{x.size() / depth * blocks, allowsLanes(x, depth), x.data<float>(),
                                   result.data<float>(), narrowed(depth), narrowed(block), narrowed(blocks)});
    return result;
}

}  // namespace ql::device
