#include "core/quant/plan.h"

namespace ql {

int64_t Plan::countIn(Precision precision) const {
    return std::ranges::count_if(
        decisions, [&](const Decision& decision) { return decision.computes && decision.precision == precision; });
}

bool Plan::changesAnything() const {
    return std::ranges::any_of(decisions,
                               [](const Decision& decision) { return decision.precision != Precision::Fp32; });
}

}  // namespace ql
