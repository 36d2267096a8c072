// The kernels for tensors that are on a device. The general functions in kernels/ call these; each brings the other
// operands over itself, and throws Unsupported for what only the CPU can do.
#pragma once

#include "kernels/block_matrix.h"
#include "kernels/device/device.h"
#include "kernels/pooling.h"
#include "kernels/product.h"
#include "kernels/program.h"
#include "kernels/reduce.h"
#include "kernels/resample.h"
#include "kernels/rows.h"
#include "kernels/statistics.h"

namespace ql::device {

/// Copies between a device and the CPU.
void transfer(const Tensor& from, const Tensor& to);

/// Bytes of a tensor on a device. The offset is a multiple of 16.
struct Span {
    Tensor tensor;
    size_t offset, bytes;
};
/// Packs them on the device, so that they cross the bus in one copy.
std::vector<std::shared_ptr<void>> fetch(const std::vector<Span>& spans);

void clear(const Tensor& x);

Tensor evaluate(const Program& program, DType type, Device& device);
Tensor evaluateIntegers(const Program& program, DType type, Device& device);  // in int64
Tensor cast(const Tensor& x, DType type);

/// Where a copy reads or writes, in elements.
struct View {
    const Tensor& tensor;
    Shape strides;
    int64_t offset = 0;
};
void copy(const Shape& shape, const View& from, const View& to);

/// These fill `result`, which is x with another length on `axis`, in the same layout.
void take(const Tensor& x, size_t axis, const std::vector<int64_t>& indices, const Tensor& filler,
          const Tensor& result);
void resample(const Tensor& x, size_t axis, const std::vector<std::vector<Tap>>& taps, const Tensor& result);

/// The middle axis of x's memory, seen as [outer, length, inner].
Tensor reduce(const Tensor& x, int64_t length, int64_t inner, Reduction reduction, const Shape& shape);

Tensor pool(const Pooling& pooling, const Tensor& x);
Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm);
/// Its rows may be longer than `weighing.length`, and then end in zeros.
Tensor weighScores(const Tensor& scores, const Weighing& weighing);
Tensor normalizeRows(const Tensor& x, const RowNorm& norm);

/// These columns, or with null all, in float32 as [columns, depth].
Tensor widen(const BlockMatrix& w, const Shape* indices, Device& device);
/// As cpu::roundInputBlocks.
Tensor roundInputBlocks(const Tensor& x, int64_t block);

/// Whether the device that the tensor is on can make its statistics.
bool canSummarize(const Tensor& x);
/// DynamicQuantizeLinear's scale and zero point, on the device, of a tensor that it can summarize.
std::pair<Tensor, Tensor> dynamicGrid(const Tensor& x);

NamedProduct makeConvolution(const ConvShape& shape, const Operands& operands);
NamedProduct makeMatMul(const MatMulShape& shape, const Operands& operands);

}  // namespace ql::device
