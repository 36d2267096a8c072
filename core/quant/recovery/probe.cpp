#include "core/quant/recovery/probe.h"

#include <numeric>

#include "core/metrics/sound_distance.h"
#include "core/model/operators.h"
#include "core/model/sizing.h"
#include "core/quant/canonical.h"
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
    const std::vector<NodeId> roundings = sizingRoundings(source_);
    std::vector<TensorId> outputs = source_.outputs();
    for (const NodeId id : roundings) outputs.insert(outputs.end(), {source_[id].input(0), source_[id].output()});
    Session session(source_, engine_, {.outputs = outputs});
    for (const Feed& feed : feeds_) {
        std::vector<Tensor>& values = references_.emplace_back(session.run(feed, {}, context.progress));
        durations_.emplace_back(values.begin() + std::ssize(source_.outputs()), values.end());
        values.resize(source_.outputs().size());
    }
    for (size_t i = 0; i < source_.outputs().size(); ++i)
        if (holdsWaveform(source_[source_.outputs()[i]], references_[0][i])) roundings_ = roundings;
}

Score Probe::scoreOf(const Recipe& recipe, const Restraints* trial) const {
    return scoreOf(quantizeModel(context_.result.source, recipe, context_.records, context_.engine, context_.progress,
                                 Solving::ToMeasure, trial)
                       .model,
                   recipe.outputs);
}

Score Probe::scoreOfLastBits(const std::string& outputs) const {
    Model model = canonicalOf(source_);
    Editor editor(model);
    const TensorId factor = editor.addInitializer(kMainGraph, "last_bits", Tensor::scalar(1 + 0x1p-20F));
    for (const NodeId id : liveNodes(model))
        if (const TensorId result = model[id].output();
            isConvOrMatMul(model[id]) && model.typeOf(result) == DType::Float32)
            editor.addNode("Mul", {editor.divertOutput(id, 0, "_exact"), factor}, result, id);
    editor.sort();
    return scoreOf(std::move(model), outputs);
}

Score Probe::scoreOf(Model model, const std::string& outputs) const {
    constexpr double kDurationWeight = 10;  // a tenth off in each duration is heard, as a tenth of the spectrum is not
    for (const NodeId id : roundings_) {
        std::erase(model[kMainGraph].nodes, id);
        model[model[id].output()].producer = {};
        model[kMainGraph].inputs.push_back(model[id].output());
        model[kMainGraph].outputs.push_back(model[id].input(0));
    }
    Session session(model, engine_);
    const Scorer scorer(source_, outputs);
    Score score;
    Difference durations;
    for (size_t i = 0; i < feeds_.size(); ++i) {
        Feed feed = feeds_[i];
        for (size_t k = 0; k < roundings_.size(); ++k)
            feed.push_back(durations_[i][2 * k + 1].to(model.typeOf(model[roundings_[k]].output())));
        std::vector<Tensor> got;
        try {
            got = session.run(feed, {}, context_.progress);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Invalid) throw;
            return {
                .outputs = {{.signal = 1, .noise = HUGE_VAL, .count = 1}}};  // a rounded size or index no longer fits
        }
        for (size_t k = 0; k < roundings_.size(); ++k)
            durations.add(durations_[i][2 * k], got[references_[i].size() + k]);
        scorer.add(score, i, feeds_[i], references_[i], got);
    }
    durations.noise *= kDurationWeight;
    score.outputs.push_back(durations);
    return score;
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
