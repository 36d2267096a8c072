#include "core/quant/plan/plan.h"
#include <numeric>
#include <ranges>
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
    return std::ranges::any_of(decisions | std::views::take(source->nodes.size()), &Decision::changesAnything);
}

std::array<double, kPrecisionNames.size()> macShares(const Plan& plan, const IdVector<NodeId, double>& macs) {
    std::array<double, kPrecisionNames.size()> shares{};
    for (const NodeId id : macs.ids())
        if (plan.decisions[id].computes) shares[static_cast<size_t>(plan.decisions[id].precision)] += macs[id];
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    for (double& share : shares) share /= std::max(total, 1e-9);
    return shares;
}

}  // namespace ql
