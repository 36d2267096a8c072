// Solves sites on demand, and remembers the solutions with the records that they were made from.
#pragma once

#include "core/quant/recovery/sites.h"

namespace ql {

struct LayerSolution {
    RoundedWeights weights;
    Tensor offset;  // that the input's shift takes from each output channel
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
    Precision precision;  // of those of its layers that it is for
    bool mayRescale;

    auto operator<=>(const SiteRequest&) const = default;
};

/// For one form of weights and activations. A call to the progress may run another job that uses it too, so nothing is
/// locked or half made meanwhile.
struct Solver {
    /// Null if the context may not solve, and there is none yet. The context has records.
    static std::shared_ptr<Solver> of(const PassContext& context);

    /// Afterwards `solutions` has them all. False if some are missing, and the context may not solve.
    bool solve(const std::vector<SiteRequest>& wanted, const PassContext& context);

    Sites sites;
    std::map<SiteRequest, SiteSolution> solutions;
    /// What a measurement of the whole model depends on: its precision, and the outputs that count.
    using Subject = std::pair<Precision, std::string>;
    std::map<Subject, std::set<NodeId>> costlyProducts;
    std::map<Subject, std::set<Key>> sensitiveLayers;
    std::map<Subject, bool> isHarmful;  // see fittingHarms()
};

/// What measuring the whole model found.
struct Ruin {
    Restraints restraints;
    std::optional<Problem> problem;  // if the output is ruined even so
    std::string warning;             // if the source itself is unstable
};

class RecoveryCache {
public:
    std::map<std::string, Ruin> ruins;  // by the recipe without its edits
    std::map<std::string, std::shared_ptr<Solver>> solvers;
};

}  // namespace ql
