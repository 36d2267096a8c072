#include "kernels/rows.h"

#include "kernels/device/kernels.h"
#include "kernels/expression.h"

namespace ql {

Tensor softmaxRows(const Tensor& x, int64_t length, bool logarithm) {
    if (x.device() != nullptr) return device::softmaxRows(x, length, logarithm);
    return x.type() == DType::Float32 ? cpu::softmaxRows(x, length, logarithm)
                                      : reference::softmaxRows(x, length, logarithm);
}

Tensor weighScores(const Tensor& scores, const Weighing& weighing) {
    if (scores.device() != nullptr) return device::weighScores(scores, weighing);
    const DType type = weighing.type;
    Tensor x = scores.to(type);
    if (weighing.factor) x = compute(weighing.scaling, x, Tensor::scalar(*weighing.factor));
    if (weighing.mask.valid()) x = compute(Fn::Add, x, weighing.mask);
    Program program;
    const Expr share = load(program, softmaxRows(x.to(DType::Float32), weighing.length, false));
    return evaluate(weighing.zeroesNan ? where(compute(Fn::IsNan, share), 0, share) : share, type);
}

Tensor normalizeRows(const Tensor& x, const RowNorm& norm) {
    if (x.device() != nullptr) return device::normalizeRows(x, norm);
    if (x.type() != DType::Float32) return reference::normalizeRows(x, norm);
    return cpu::normalizeRows(
        x, {norm.length, norm.epsilon, norm.scale.to(x.type()), norm.bias.to(x.type()), norm.centres});
}

}  // namespace ql
