#include "core/quant/plan.h"
#include "kernels/expression.h"

namespace ql {

Tensor Rescale::toSource(const Tensor& value) const {
    if (isIdentity()) return value;
    Program program;
    Expr result = load(program, value.to(DType::Float32));
    if (scale.valid()) result = result * load(program, scale);
    return evaluate(shift.valid() ? result + load(program, shift) : result, DType::Float32);
}

Tensor Rescale::fromSource(const Tensor& value) const {
    if (isIdentity()) return value;
    Program program;
    Expr result = load(program, value.to(DType::Float32));
    if (shift.valid()) result = result - load(program, shift);
    return evaluate(scale.valid() ? result / load(program, scale) : result, DType::Float32);
}

Rescale Plan::rescaleOf(TensorId id) const {
    const auto found = toSource.find(id);
    return found != toSource.end() && found->second.holder == id ? Rescale{found->second.scale, found->second.shift}
                                                                 : Rescale();
}

int64_t Plan::countIn(Precision precision) const {
    return std::ranges::count_if(
        decisions, [&](const Decision& decision) { return decision.computes && decision.precision == precision; });
}

bool Plan::hasStaticRanges() const {
    return !quantizers.empty() ||
           std::ranges::any_of(toSource, [](const auto& entry) { return entry.second.quantizer.has_value(); });
}

bool Plan::changesAnything() const {
    return std::ranges::any_of(decisions, [](const Decision& decision) {
        return decision.precision != decision.source || decision.storage != Precision::Fp32;
    });
}

}  // namespace ql
