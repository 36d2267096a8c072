#pragma once

#include "views/plots/plot.h"

namespace ql {

/// Quality against a cost, for the attempts that were measured on the open samples.
struct AttemptsPlot {
    AttemptsPlot(const Snapshot& snapshot, Cost cost, const Naming& naming);

    Plot::Content content;
    std::vector<std::vector<int>> attempts;  // for each series and point
};

}  // namespace ql
