#include "core/analysis/tune_measured.h"

#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/model/operators.h"
#include "core/quant/decide/choose.h"
#include "kernels/timing.h"

namespace ql {
namespace {

/// Returns the median latencies of the two models, in milliseconds. They run alternately, so that a change in the
/// machine's speed affects both alike.
std::pair<double, double> timeInTurns(RuntimeSession first, RuntimeSession second, const Feed& feed,
                                      const Progress& progress) {
    constexpr int kLeastRuns = 9;
    constexpr int kMostRuns = 201;
    constexpr double kEnoughSeconds = 1;
    const Stopwatch watch;
    for (int runs = 0; runs < kLeastRuns || (runs < kMostRuns && watch.seconds() < kEnoughSeconds); ++runs) {
        progress.stopIfCancelled();
        first.run(feed);
        second.run(feed);
    }
    return {first.medianMilliseconds(), second.medianMilliseconds()};
}

/// Times the plan's model against its source. Two sessions of the same model can differ by several percent. So if the
/// plan's model wins, the timing is repeated with new sessions in the opposite order, and that result is returned.
LatencyPair timeAgainstSource(const Plan& plan, const Feed& feed, const RuntimeChoice& runtime,
                              const Progress& progress) {
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "tuned.onnx");
    concerning(scratch.path(), [&] { writeModel(plan.model, scratch.path()); });
    const auto source = [&] {
        return RuntimeSession(*plan.source, plan.source->path, plan.source->outputs(), runtime);
    };
    const auto tuned = [&] { return RuntimeSession(plan.model, scratch.path(), plan.model.outputs(), runtime); };
    LatencyPair latencies;
    std::tie(latencies.milliseconds, latencies.sourceMilliseconds) = timeInTurns(tuned(), source(), feed, progress);
    if (latencies.isFaster())
        std::tie(latencies.sourceMilliseconds, latencies.milliseconds) = timeInTurns(source(), tuned(), feed, progress);
    return latencies;
}

/// Adds rules that keep these layers in FP32. They go before the user's own rules, so that those take precedence.
Recipe withLayersInFp32(const std::vector<NodeId>& layers, Recipe recipe, const IdVector<NodeId, std::string>& labels) {
    std::vector<Rule> rules;
    rules.reserve(layers.size());
    for (const NodeId id : layers) rules.push_back({Rule::By::Node, labels[id], Precision::Fp32});
    recipe.rules.insert(recipe.rules.begin(), rules.begin(), rules.end());
    return recipe;
}

/// Returns the Conv and MatMul layers that are clearly slower in the recipe's precision than in FP32, and for which
/// staying in FP32 saves more time than the extra conversions cost. Other nodes are not considered, since the runtime
/// fuses them too differently in the two models for their times to be compared.
std::vector<NodeId> slowerLayers(const Model& source, const Recipe& recipe, const Records* records,
                                 const MeasuredTimes& times, const Progress& progress) {
    constexpr double kClearlySlower = 1.1;
    const MeasuredTimes::Whole& whole = *std::ranges::find(times.wholes, recipe.base, &MeasuredTimes::Whole::base);
    std::vector<NodeId> slower;
    for (const NodeId id : source.nodes.ids())
        if (const Decision& decision = whole.decisions[id];
            isConvOrMatMul(source[id]) && decision.precision != Precision::Fp32 && !decision.isExplicit &&
            times.source.layers[id] > 0 && whole.times.layers[id] > kClearlySlower * times.source.layers[id])
            slower.push_back(id);
    const CostModel costs(source, records, Cost::Measured, &times);
    const auto labels = nodeLabels(source);
    const auto costWithout = [&](const std::vector<NodeId>& layers) {
        progress.stopIfCancelled();
        return costs.timeOf(choosePrecisions(source, withLayersInFp32(layers, recipe, labels), records));
    };
    double least = costWithout(slower);
    for (const NodeId id : std::vector(slower)) {
        std::vector<NodeId> fewer = slower;
        std::erase(fewer, id);
        if (const double cost = costWithout(fewer); cost < least) std::tie(slower, least) = std::pair(fewer, cost);
    }
    return least < costWithout({}) ? slower : std::vector<NodeId>();
}

/// Returns the precisions for the search to try: the fastest first, and FP32 last if it is allowed. In that case the
/// precisions that are no faster than FP32 are dropped, except for the first, since moving a layer to them gains
/// nothing.
std::vector<Precision> ladderOf(const MeasuredTimes& times, bool allowsFp32) {
    std::vector<Precision> ladder;
    for (const MeasuredTimes::Whole& whole : times.wholes)
        if (ladder.empty() || !allowsFp32 || whole.times.total() < times.source.total()) ladder.push_back(whole.base);
    if (allowsFp32) ladder.push_back(Precision::Fp32);
    return ladder;
}

}  // namespace

Timer Timer::in(const RuntimeChoice& runtime, const WhatIf& whatIf, const Progress& progress) {
    runtime.version();  // fails early if the runtime does not load
    const Feed feed = whatIf.samples().read(0);
    return {[=, engine = whatIf.engine()](const Plan& plan) {
                const Profile profile = Profile::of(plan.model, feed, runtime, progress);
                return plan.changesAnything() ? profile.timesFor(*plan.source, engine) : profile.ownTimes(*plan.source);
            },
            [=](const Plan& plan) { return timeAgainstSource(plan, feed, runtime, progress); }};
}

Tuning tuneByTimer(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                   const TuneOptions& options, const Timer& timer, const std::function<void(const Tuning&)>& partial,
                   const Progress& progress) {
    require(!options.allowed.empty(), "no precision is allowed");
    const ModelPtr& source = whatIf.source();
    const auto planOf = [&](const Recipe& each) { return planner.planBySite(each, progress); };
    const auto timesOf = [&](const Plan& plan) {
        const std::string stage = formatted("Timing {}", presetOf(plan.recipe.base).title);
        progress.report(stage, 0, 0);
        return concerning(lowerCase(stage), [&] { return timer.layers(plan); });
    };
    MeasuredTimes times{timesOf(planOf({}))};
    Recipe start = recipe;
    for (const Precision precision : std::set(options.allowed.begin(), options.allowed.end())) {
        if (precision == Precision::Fp32) continue;
        start.base = precision;
        const Plan plan = planOf(start);
        times.wholes.push_back({precision, plan.decisions, timesOf(plan)});
    }
    std::ranges::stable_sort(times.wholes, {}, [](const MeasuredTimes::Whole& whole) { return whole.times.total(); });

    const bool allowsFp32 = std::ranges::count(options.allowed, Precision::Fp32) > 0;
    TuneOptions narrowed = options;
    narrowed.allowed = ladderOf(times, allowsFp32);
    start.base = narrowed.allowed.front();
    const std::vector<NodeId> slower = allowsFp32 && start.base != Precision::Fp32
                                           ? slowerLayers(*source, start, planner.records(), times, progress)
                                           : std::vector<NodeId>();
    const auto withSlower = [&](Tuning tuning) {
        tuning.options = options;
        tuning.slower = slower;
        const auto add = [&](Trial& trial) {
            trial.excluded.insert(trial.excluded.end(), slower.begin(), slower.end());
        };
        std::ranges::for_each(tuning.frontier, add);
        if (tuning.best) add(*tuning.best);
        return tuning;
    };
    Tuning found = withSlower(searchRecipes(
        whatIf, withLayersInFp32(slower, start, nodeLabels(*source)), planner, withoutHoldout, narrowed, &times,
        [&](const Tuning& soFar) { partial ? partial(withSlower(soFar)) : void(); }, progress));
    if (found.best && found.verdict != Verdict::Unquantized && (found.verdict != Verdict::Missed || !allowsFp32)) {
        progress.report("Timing the result", 0, 0);
        found.latencies = timer.latencies(planOf(found.best->recipe));
        if (found.latencies->isFaster()) return found;
    }
    // No quantized recipe is both good enough and faster, so fall back to FP32.
    narrowed.allowed = {Precision::Fp32};
    Tuning fallback = searchRecipes(whatIf, recipe, planner, withoutHoldout, narrowed, &times, {}, progress);
    fallback.options = options;
    fallback.frontier = std::move(found.frontier);
    fallback.trials += found.trials;
    fallback.slower = slower;
    fallback.latencies = found.latencies;
    return fallback;
}

}  // namespace ql
