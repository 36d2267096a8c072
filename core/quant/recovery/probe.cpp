#include "core/quant/recovery/probe.h"

#include <numeric>

#include "core/analysis/score.h"
#include "core/quant/statistics/rows.h"
#include "core/quant/work.h"

namespace ql {

Recipe withoutEdits(Recipe recipe) {
    recipe.rules.clear();
    recipe.ranges.clear();
    recipe.calibration = {};
    return recipe;
}

Probe::Probe(const PassContext& context, size_t feeds) : context_(context), source_(*context.result.source) {
    const Samples& samples = *context.records->samples;
    std::vector<size_t> order = spreadOrder(samples.count);
    order.resize(std::min(order.size(), feeds));
    for (const size_t index : order) feeds_.push_back(samples.read(index));
    engine_ = context.engine.forOnePass(feeds_[0]);
    Session session(source_, engine_);
    for (const Feed& feed : feeds_) references_.push_back(session.run(feed, {}, context.progress));
}

double Probe::noiseOf(const Recipe& recipe) const {
    const Plan plan = quantizeModel(context_.result.source, recipe, context_.records, context_.engine,
                                    context_.progress, Solving::ToMeasure);
    Session session(plan.model, engine_);
    const Scorer scorer(source_, recipe.outputs);
    Score score;
    for (size_t i = 0; i < feeds_.size(); ++i)
        scorer.add(score, i, feeds_[i], references_[i], session.run(feeds_[i], {}, context_.progress));
    return score.noise();
}

bool fittingHarms(const PassContext& context) {
    constexpr size_t kFewFeeds = 64;
    constexpr double kQuick = 1e11;      // MACs in all
    constexpr double kLeastHarm = 1.06;  // a quarter of a decibel
    const std::shared_ptr<const Samples>& samples = context.records->samples;
    if (!samples || samples->count > kFewFeeds) return false;
    const IdVector<NodeId, double> macs = macsOf(*context.result.source, context.records);
    if (std::accumulate(macs.begin(), macs.end(), 0.0) * static_cast<double>(samples->count) > kQuick) return false;
    const Probe probe(context, kFewFeeds);
    Recipe plain = withoutEdits(context.result.recipe);
    plain.recovery = Recovery::None;
    return probe.noiseOf(withoutEdits(context.result.recipe)) > kLeastHarm * probe.noiseOf(plain);
}

}  // namespace ql
