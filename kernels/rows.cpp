#include "kernels/rows.h"

#include "kernels/device/kernels.h"

namespace ql {

Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm) {
    if (x.device() != nullptr) return device::softmaxRows(x, length, logarithm);
    return x.type() == DType::Float32 ? cpu::softmaxRows(x, length, logarithm)
                                      : reference::softmaxRows(x, length, logarithm);
}

Tensor normalizeRows(const Tensor& x, const RowNorm& norm) {
    if (x.device() != nullptr) return device::normalizeRows(x, norm);
    return x.type() == DType::Float32 ? cpu::normalizeRows(x, norm) : reference::normalizeRows(x, norm);
}

}  // namespace ql
