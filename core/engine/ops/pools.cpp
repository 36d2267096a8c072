#include "core/engine/registry.h"
#include "core/engine/windows.h"
#include "kernels/cpu/onednn.h"
#include "kernels/device/kernels.h"
#include "kernels/movement.h"

namespace ql {
namespace {

Pooling poolingOf(const Call& call, PoolKind kind) {
    return {kind, slidingWindow(call.node, call[0].shape(), call.node.need<Shape>("kernel_shape"))};
}

void pool(Call& call, const Pooling& pooling) {
    if (call[0].device() != nullptr) return call.give(device::pool(pooling, call[0]));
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

/// Whether `index`, a flat index into `shape`, lies in the pooling window that produced the result at `position`.
bool liesInWindow(int64_t index, const Shape& position, const Shape& shape, const Window& window) {
    for (size_t axis = window.rank(); axis-- > 0; index /= shape[axis + 2]) {
        const int64_t tap = index % shape[axis + 2] - window.coordinate(axis, position[axis + 2], 0);
        if (tap < 0 || tap >= window.extent(axis)) return false;
    }
    return true;
}

void maxUnpool(Call& call) {
    const Tensor& x = call[0];
    const Window window = transposedWindow(call.node, x.shape(), call.node.need<Shape>("kernel_shape"));
    const Shape usual = window.resultShape(x.dim(0), x.dim(1));
    const Tensor result = Tensor::zeros(x.type(), call.has(2) ? call[2].values<int64_t>() : usual);
    require(call[1].shape() == x.shape() && result.rank() == x.rank(),
            "its indices or its output shape do not fit shape {}", x.shape());
    Shape position(x.rank());
    for (int64_t i = 0; const int64_t index : call[1].values<int64_t>()) {
        require(index >= 0 && index < result.size(), "index {} lies outside shape {}", index, result.shape());
        require(result.shape() == usual || liesInWindow(index, position, result.shape(), window),
                "its indices do not come from pooling a tensor of its output shape, and runtimes disagree on what they "
                "then mean");
        copyElements(x, i++, result, index, 1);
        nextIndex(position, x.shape());
    }
    call.give(result);
}

}  // namespace

Operators poolOperators() {
    constexpr unsigned kTraits = kAnyLayout | kWidensOnCpu;
    return {{"AveragePool", averagePool, kTraits},
            {"LpPool", lpPool, kTraits},
            {"MaxPool", maxPool, kTraits},
            {"MaxUnpool", maxUnpool}};
}

}  // namespace ql
