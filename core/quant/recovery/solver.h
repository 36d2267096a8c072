// Solves sites on demand, and remembers the solutions with the records that they were made from.
#pragma once

#include "core/quant/recovery/sites.h"

namespace ql {

struct LayerSolution {
    WeightPtr levels;  // in the layout of the node's weights; null where rounding without samples is as good
    Tensor scales;     // one for each output channel
    Tensor offset;     // that the input's shift takes from each output channel
    // What corrects the bias; each may be invalid. The second also counts the rounding of the input.
    Tensor correction, fullCorrection;
    std::vector<RecoveryStep> steps;
};

struct SiteSolution {
    Rescale rescale;        // with one value for each input channel
    Statistics statistics;  // of the rescaled input
    float step = 0;         // of the static input's rounding that the corrections count on
    std::map<NodeId, LayerSolution> layers;
};

struct SiteRequest {
    size_t site;
    bool isDynamic, mayRescale;

    auto operator<=>(const SiteRequest&) const = default;
};

/// For one form of INT8. A call to the progress may run another job that uses it too, so nothing is locked or half
/// made meanwhile.
struct Solver {
    /// Null if the context may not solve, and there is none yet. The context has records.
    static std::shared_ptr<Solver> of(const PassContext& context);

    /// Afterwards `solutions` has them all. False if some are missing, and the context may not solve.
    bool solve(std::vector<SiteRequest> requests, const PassContext& context);

    Sites sites;
    std::map<SiteRequest, SiteSolution> solutions;
    std::map<std::string, std::set<NodeId>> costlyProducts;  // by the outputs that count
    std::map<std::string, bool> isHarmful;                   // by the same: see fittingHarms()
};

class RecoveryCache {
public:
    std::map<std::string, std::shared_ptr<Solver>> solvers;
};

}  // namespace ql
