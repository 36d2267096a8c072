#include "core/quant/recovery/probe.h"

#include <numeric>

#include "core/quant/statistics/rows.h"
#include "core/quant/work.h"
#include "core/support/names.h"
#include "kernels/difference.h"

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
    Session session(source_, context.engine);
    for (const size_t index : order)
        references_.push_back(session.run(feeds_.emplace_back(samples.read(index)), {}, context.progress));
}

double Probe::noiseOf(const Recipe& recipe) const {
    const Plan plan = quantizeModel(context_.result.source, recipe, context_.records, context_.engine,
                                    context_.progress, Solving::ToMeasure);
    Session session(plan.model, context_.engine);
    std::vector<Difference> errors(source_.outputs().size());
    for (size_t feed = 0; feed < feeds_.size(); ++feed) {
        const std::vector<Tensor> outputs = session.run(feeds_[feed], {}, context_.progress);
        for (size_t i = 0; i < errors.size(); ++i)
            if (isFloat(outputs[i].type()) && globMatches(recipe.outputs, source_[source_.outputs()[i]].name))
                errors[i].add(references_[feed][i], outputs[i]);
    }
    double worst = 0;
    for (const Difference& error : errors) worst = std::max(worst, std::pow(10, -error.sqnr() / 10));
    return worst;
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
