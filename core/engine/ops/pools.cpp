#include "core/engine/ops/windows.h"
#include "core/engine/registry.h"
#include "kernels/cpu/onednn.h"

namespace ql {
namespace {

Pooling poolingOf(const Call& call, PoolKind kind) {
    return {kind, slidingWindow(call.node, call[0].shape(), call.node.need<Shape>("kernel_shape"))};
}

void pool(Call& call, const Pooling& pooling) {
    const Tensor tuned = cpu::onednn::pool(pooling, call[0]);
    call.state.kernel = tuned.valid() ? "onednn" : "reference";
    call.give(tuned.valid() ? tuned : reference::pool(pooling, call[0]));
}

void maxPool(Call& call) {
    const Pooling pooling = poolingOf(call, PoolKind::Max);
    if (!call.wants(1)) return pool(call, pooling);
    call.give(reference::pool(pooling, call[0], &call.outputs[1]));
    if (!call.node.flag("storage_order")) return;
    const Shape& sizes = pooling.window.input;
    const Shape strides = plainStrides(sizes);
    for (int64_t& position : call.outputs[1].span<int64_t>()) {
        int64_t columnMajor = 0;
        for (size_t axis = sizes.size(); axis-- > 0;)
            columnMajor = columnMajor * sizes[axis] + position / strides[axis] % sizes[axis];
        position += columnMajor - position % elementCount(sizes);
    }
}

void averagePool(Call& call) {
    pool(call, poolingOf(call, call.node.flag("count_include_pad") ? PoolKind::AveragePadded : PoolKind::Average));
}

void lpPool(Call& call) {
    Pooling pooling = poolingOf(call, PoolKind::Norm);
    pooling.power = static_cast<double>(call.node.integer("p", 2));
    pool(call, pooling);
}

}  // namespace

Operators poolOperators() {
    constexpr unsigned kTraits = kAnyLayout | kWidens;
    return {{"AveragePool", averagePool, kTraits}, {"LpPool", lpPool, kTraits}, {"MaxPool", maxPool, kTraits}};
}

}  // namespace ql
