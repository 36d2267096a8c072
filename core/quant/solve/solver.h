// The second stage of the quantizer: fitting the integer layers to the calibration samples.
#pragma once

#include "core/quant/solve/solution.h"

namespace ql {

/// All that a site's solution depends on, beside the recipe's global settings.
struct SiteRequest {
    size_t site;
    Format format;
    bool roundsInput;  // the runtime's kernel rounds each block of the input to int8
    bool mayRescale;

    auto operator<=>(const SiteRequest&) const = default;
};

/// Solves sites on demand, and keeps their solutions. All the drafts that it is given must be of one model and one
/// calibration.
///
/// It is for one thread, but is re-entrant: a call to the progress may run another job that uses the same solver, so
/// nothing is locked or half made at those times.
class Solver {
public:
    /// Runs the model on the samples for the sites that have no cached solution. If it is cancelled, the sites that
    /// were finished stay in the cache.
    Solution solve(const Draft& draft, const Progress& progress);
    /// Returns nothing unless every site that the draft needs is solved already. It never runs the model.
    std::optional<Solution> find(const Draft& draft) const;

    /// The model's sites under the recipe's global settings.
    const Sites& sitesOf(const ModelPtr& source, const Recipe& recipe, const Records& records, const Engine& engine,
                         const Progress& progress);

private:
    struct Cache {
        std::shared_ptr<const Sites> sites;
        std::map<SiteRequest, std::shared_ptr<const SiteSolution>> solutions;
    };

    std::map<std::string, Cache> caches_;  // by the recipe's global settings
};

}  // namespace ql
