#pragma once

#include "core/analysis/sensitivity.h"

namespace ql {

/// What each layer would lose in each precision if it alone had it, as the gradients estimate. A loss is in the unit of
/// Score::noise().
struct LossEstimates {
    /// Returns nothing without real samples. A layer's estimate in the precision that it has in `plan` takes the plan's
    /// ranges and recovery into account.
    static std::optional<LossEstimates> of(const Plan& plan, Planner& planner, const Progress& progress);

    /// Returns the summed loss of the layers among these nodes, or nothing if none has an estimate in this precision.
    std::optional<double> lossOf(const std::set<NodeId>& nodes, Precision precision) const;
    Sensitivity rankingOf(Precision precision) const;
    /// Formats a loss, as in `31.2 dB` or `KL 0.031`.
    std::string textOf(double loss) const;

    std::shared_ptr<const Fisher> fisher;
    std::map<Precision, std::map<NodeId, double>>
        losses;  // by the first node of each layer that can take the precision
};

}  // namespace ql
