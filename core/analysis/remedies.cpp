#include "core/analysis/remedies.h"

#include "core/analysis/sensitivity.h"
#include "core/model/labels.h"

namespace ql {

void measureRemedies(WhatIf& whatIf, const Recipe& recipe, Planner& planner, const std::vector<Finding>& findings,
                     const std::function<void(const Finding&, const RemedyGain&)>& observe, const Progress& progress) {
    const Feeds feeds = feedsToRankOn(whatIf, planner.records(), firstFeeds(whatIf.samples().count));
    const auto qualityOf = [&](const Recipe& tried, bool remembers) {
        const Progress quietly{progress.cancelled};
        return Quality::of(whatIf.score(planner.planBySite(tried, quietly), feeds, {.remembers = remembers}, quietly));
    };
    const FusedGroups groups = fusedGroupsOf(*whatIf.source());
    const auto labels = nodeLabels(*whatIf.source());
    std::optional<Quality> before;
    for (size_t done = 0; const Finding& finding : findings) {
        progress.report("Trying remedies", done++, findings.size());
        if (!finding.editsRecipe()) continue;
        if (!before) before = qualityOf(recipe, true);
        observe(finding, {*before, qualityOf(remedied(recipe, finding, groups, labels), false), feeds.size()});
    }
}

}  // namespace ql
