#include "core/analysis/plan_check.h"

#include "core/metrics/score_intervals.h"
#include "core/model/labels.h"
#include "core/planner/probe.h"
#include "core/quant/solve/sequence.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// A range that was set by hand in the recipe, and that gives its tensor a much lower SQNR than a calibrated range.
struct StaleRange {
    TensorId tensor;
    std::string label;
    Range manual, calibrated;
    RangeCost cost;

    bool clipsMuch() const { return cost.clipped >= 0.01; }
};

/// Returns the ranges set by hand that lose more than 3 dB against calibration, the one with the lowest SQNR first.
std::vector<StaleRange> staleRangesOf(const Plan& plan, const Records* records) {
    constexpr double kLeastLoss = 3;  // dB
    const Recipe& recipe = plan.recipe;
    if (recipe.ranges.empty() || records == nullptr || records->isRandom) return {};
    const auto labels = tensorLabels(*plan.source);
    std::vector<StaleRange> staleRanges;
    for (const auto& [id, quantizer] : plan.quantizers) {
        const auto manual = recipe.ranges.find(labels[id]);
        if (manual == recipe.ranges.end() || records->find(id) == nullptr) continue;
        const Statistics& statistics = records->find(id)->statistics;
        const Range calibrated = chooseRange(statistics, {}, recipe.isSymmetric());
        const RangeCost cost = costOf(statistics, quantizer);
        if (cost.sqnr + kLeastLoss <
            costOf(statistics, Quantizer::covering(calibrated, recipe.isSymmetric(), quantizer.format())).sqnr)
            staleRanges.push_back({id, labels[id], manual->second, calibrated, cost});
    }
    std::ranges::stable_sort(staleRanges, {}, [](const StaleRange& each) { return each.cost.sqnr; });
    return staleRanges;
}

Problem staleRangeProblem(const Plan& plan, const std::vector<StaleRange>& staleRanges, const std::string& evidence) {
    const StaleRange& worst = staleRanges.front();
    std::vector<std::string> others;
    for (const StaleRange& each : std::span(staleRanges).subspan(1)) others.push_back(formatted("'{}'", each.label));
    const NodeId producer = (*plan.source)[worst.tensor].producer;
    return {
        "stale-range", producer.valid() ? std::vector{producer} : std::vector<NodeId>(),
        formatted("The recipe's range for '{}', {:g} to {:g}, does not fit this model on these samples: it clips {} "
                  "of the values, and calibration gives {:.3g} to {:.3g}.{} {} Remove or correct it under `ranges`.",
                  worst.label, worst.manual.low, worst.manual.high, percentText(worst.cost.clipped),
                  worst.calibrated.low, worst.calibrated.high,
                  others.empty() ? "" : formatted(" Nor do those for {}.", joinText(others)), evidence)};
}

/// Judges the stale ranges by the calibration histograms alone, for when there are no real feeds to run. Only a range
/// that clips many values, or gives a very low SQNR, is a problem.
std::vector<Problem> problemsInHistograms(const Plan& plan, std::vector<StaleRange> staleRanges) {
    constexpr double kUnusable = 10;  // dB
    std::erase_if(staleRanges, [](const StaleRange& each) { return !each.clipsMuch() && each.cost.sqnr >= kUnusable; });
    if (staleRanges.empty()) return {};
    return {staleRangeProblem(plan, staleRanges, "Only samples could show that the output does not suffer.")};
}

/// Returns how many feeds an export is first scored on: 64, or fewer for a large model. stableScore() may add more.
size_t feedsToJudgeOn(const Model& source, const Records* records) {
    constexpr double kMacsToSpend = 2.5e11;
    return static_cast<size_t>(std::clamp(kMacsToSpend / totalMacs(macsOf(source, records)), 1.0, 64.0));
}

/// Scores the plan on more and more feeds, until the leading measure is stable. Quantization errors are skewed, so the
/// score of a few feeds may be far from that of all of them.
/// `score` is that of a probe of `scored` feeds.
Score stableScore(Score score, size_t scored, const Plan& plan, const Samples& samples, const Engine& engine,
                  const Progress& progress) {
    while (scored < samples.count) {
        const size_t needed = feedsForStableFigure(score, samples.count);
        if (needed <= score.feeds()) break;
        const size_t feeds = std::min(std::max(needed + needed / 4, 2 * scored), samples.count);
        const Probe further(*plan.source, samples, feeds, engine, progress, 0, std::exchange(scored, feeds));
        score.merge(further.scoreOf(plan.model, plan.recipe.outputs));
    }
    return score;
}

}  // namespace

NoiseLimits limitsOf(const Plan& plan, const Score& score) {
    const auto isQuantized = [](const Decision& each) {
        return hasQuantizedWeights(each.precision) || hasQuantizedWeights(each.storage);
    };
    if (plan.countIn(Precision::W4) > 0) return {Precision::W4, score};
    if (std::ranges::any_of(plan.decisions, isQuantized)) return {Precision::Int8, score};
    return {plan.countIn(Precision::Bf16) > 0 ? Precision::Bf16 : Precision::Fp16, score};
}

PlanCheck judgePlan(const Plan& plan, Planner& planner, const Samples* samples, const Progress& progress) {
    const Records* records = planner.records();
    const Engine& engine = planner.engine();
    const std::vector<StaleRange> staleRanges = staleRangesOf(plan, records);
    // Random inputs do not stay within ranges that were calibrated on real samples, so their score would mislead.
    if (samples == nullptr || (samples->isRandom && plan.hasStaticRanges() && !records->isRandom))
        return {.problems = problemsInHistograms(plan, staleRanges)};

    progress.report("Measuring the export", 0, 0);
    // Layers that were solved in sequence do several times better on the feeds that they were fitted to.
    const std::vector<size_t> heldOut = feedsHeldOutOfSequence(plan, records != nullptr ? records->feeds : 0);
    const Samples unfitted = heldOut.empty() ? Samples() : records->samples->only(heldOut);
    if (!heldOut.empty()) samples = &unfitted;
    const std::string& outputs = plan.recipe.outputs;
    const Probe probe(*plan.source, *samples, feedsToJudgeOn(*plan.source, records), engine, progress, 0);
    const Score score = probe.scoreOf(plan.model, outputs);
    const NoiseLimits limits = limitsOf(plan, score);
    PlanCheck check;
    if (!samples->isRandom && !probe.fixesDurations() && score.feeds() > 0)
        check.score = stableScore(score, probe.feeds(), plan, *samples, engine, progress);

    if (!staleRanges.empty() &&
        (score.noise() > limits.healthy || std::ranges::any_of(staleRanges, &StaleRange::clipsMuch))) {
        Recipe recalibrated = plan.recipe;
        for (const StaleRange& each : staleRanges) recalibrated.ranges[each.label] = each.calibrated;
        const Score better = probe.scoreOf(planner.planBySite(recalibrated, progress).model, outputs);
        // Stale ranges are a problem only if they more than double the noise at the output.
        if (score.noise() > 2 * better.noise())
            check.problems.push_back(staleRangeProblem(
                plan, staleRanges,
                formatted("The output has {}, and would have {}.", leadingFigure(score), leadingFigure(better))));
    }
    const bool isKnown = std::ranges::count(plan.problems, "ruined-output", &Problem::kind) > 0;
    if (!isKnown && limits.isRuined(score, 0) &&
        limits.isRuined(score, limits.excusedBy(probe.noiseOfLastBits(outputs))))
        check.problems.push_back(
            {"ruined-output",
             {},
             formatted(
                 "The output is ruined: on {}, this recipe {}. {}`sensitivity` ranks the layers, and `tune` finds a "
                 "mix that holds.",
                 countText(probe.feeds(), samples->isRandom ? "made-up input" : "input"),
                 limits.effectOf(score.noise()),
                 samples->isRandom ? "Real samples may show otherwise, and allow more recovery. With them, " : "")});
    return check;
}

}  // namespace ql
