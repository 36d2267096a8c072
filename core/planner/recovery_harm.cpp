#include <numeric>
#include "core/planner/searches.h"
#include "core/quant/statistics/work.h"

namespace ql {

bool recoveryHarms(Pipeline& pipeline, const Recipe& recipe, const Measurements& known, const Progress& progress) {
    constexpr size_t kFewFeeds = 64;
    constexpr double kQuick = 1e11;      // MACs over all feeds
    constexpr double kLeastHarm = 1.06;  // a quarter of a decibel
    const size_t feeds = pipeline.records->samples->count;
    if (feeds > kFewFeeds) return false;
    const IdVector<NodeId, double> macs = macsOf(*pipeline.source, pipeline.records.get());
    if (std::accumulate(macs.begin(), macs.end(), 0.0) * static_cast<double>(feeds) > kQuick) return false;
    const Probe probe(pipeline, kFewFeeds, progress);
    Recipe plain = recipe;
    plain.recovery = Recovery::None;
    return scoreTrial(pipeline, probe, recipe, known, progress).noise() >
           kLeastHarm * scoreTrial(pipeline, probe, plain, {}, progress).noise();
}

}  // namespace ql
