#include "core/planner/searches.h"
#include "core/quant/statistics/work.h"

namespace ql {

bool recoveryHarms(Pipeline& pipeline, const Recipe& recipe, const Measurements& known, const Progress& progress) {
    // Steps that were fitted to few feeds can make the whole model worse. That is checked only if the runs are cheap.
    constexpr size_t kFewFeeds = 64;
    if (pipeline.records->samples->count > kFewFeeds || !isQuickToRun(*pipeline.source, pipeline.records.get()))
        return false;
    const Probe probe(pipeline, kFewFeeds, progress);
    Recipe plain = recipe;
    plain.recovery = Recovery::None;
    return scoreTrial(pipeline, probe, recipe, known, progress).noise() >
           kNoticeableRatio * scoreTrial(pipeline, probe, plain, {}, progress).noise();
}

}  // namespace ql
