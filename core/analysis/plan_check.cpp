#include "core/analysis/plan_check.h"

#include <numeric>

#include "core/metrics/score_intervals.h"
#include "core/model/labels.h"
#include "core/planner/probe.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// A typed range that rounds its tensor much worse than a calibrated one would.
struct Misfit {
    TensorId tensor;
    std::string label;
    Range typed, calibrated;
    RangeCost cost;

    bool clipsMuch() const { return cost.clipped >= 0.01; }
};

/// The worst first.
std::vector<Misfit> misfitsOf(const Plan& plan, const Records* records) {
    constexpr double kLeastLoss = 3;  // dB
    const Recipe& recipe = plan.recipe;
    if (recipe.ranges.empty() || records == nullptr || records->isRandom) return {};
    const auto labels = tensorLabels(*plan.source);
    std::vector<Misfit> misfits;
    for (const auto& [id, quantizer] : plan.quantizers) {
        const auto typed = recipe.ranges.find(labels[id]);
        if (typed == recipe.ranges.end() || records->find(id) == nullptr) continue;
        const Statistics& seen = records->find(id)->statistics;
        const Range calibrated = chooseRange(seen, {}, recipe.isSymmetric());
        const RangeCost cost = costOf(seen, quantizer);
        if (cost.sqnr + kLeastLoss <
            costOf(seen, Quantizer::covering(calibrated, recipe.isSymmetric(), quantizer.format())).sqnr)
            misfits.push_back({id, labels[id], typed->second, calibrated, cost});
    }
    std::ranges::stable_sort(misfits, {}, [](const Misfit& each) { return each.cost.sqnr; });
    return misfits;
}

Problem staleRangeProblem(const Plan& plan, const std::vector<Misfit>& misfits, const std::string& evidence) {
    const Misfit& worst = misfits.front();
    std::vector<std::string> others;
    for (const Misfit& each : std::span(misfits).subspan(1)) others.push_back(formatted("'{}'", each.label));
    const NodeId maker = (*plan.source)[worst.tensor].producer;
    return {
        "stale-range", maker.valid() ? std::vector{maker} : std::vector<NodeId>(),
        formatted("The recipe's range for '{}', {:g} to {:g}, does not fit this model on these samples: it clips {} "
                  "of the values, and calibration gives {:.3g} to {:.3g}.{} {} Remove or correct it under `ranges`.",
                  worst.label, worst.typed.low, worst.typed.high, percentText(worst.cost.clipped), worst.calibrated.low,
                  worst.calibrated.high, others.empty() ? "" : formatted(" Nor do those for {}.", joinText(others)),
                  evidence)};
}

/// Without real feeds, only the histograms can tell.
std::vector<Problem> problemsInHistograms(const Plan& plan, std::vector<Misfit> misfits) {
    constexpr double kUnusable = 10;  // dB
    std::erase_if(misfits, [](const Misfit& each) { return !each.clipsMuch() && each.cost.sqnr >= kUnusable; });
    if (misfits.empty()) return {};
    return {staleRangeProblem(plan, misfits, "Only samples could show that the output does not suffer.")};
}

size_t feedsToJudgeOn(const Model& source, const Records* records) {
    constexpr double kMacsToSpend = 2.5e11;
    const IdVector<NodeId, double> macs = macsOf(source, records);
    return static_cast<size_t>(std::clamp(kMacsToSpend / std::accumulate(macs.begin(), macs.end(), 1.0), 1.0, 64.0));
}

/// Errors are skewed, so a few feeds may give a figure that all of them would not. This scores more until it is stable.
Score stableScore(Score score, const Plan& plan, const Samples& samples, const Engine& engine,
                  const Progress& progress) {
    for (size_t needed = 0; (needed = feedsForStableFigure(score, samples.count)) > score.feeds();) {
        const size_t feeds = std::min(std::max(needed + needed / 4, 2 * score.feeds()), samples.count);
        const Score larger =
            Probe(*plan.source, samples, feeds, engine, progress, 0).scoreOf(plan.model, plan.recipe.outputs);
        if (larger.feeds() <= score.feeds()) break;
        score = larger;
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
    const std::vector<Misfit> misfits = misfitsOf(plan, records);
    // Noise does not keep to ranges that were calibrated on real samples.
    if (samples == nullptr || (samples->isRandom && plan.hasStaticRanges() && !records->isRandom))
        return {.problems = problemsInHistograms(plan, misfits)};

    progress.report("Measuring the export", 0, 0);
    const std::string& outputs = plan.recipe.outputs;
    const Probe probe(*plan.source, *samples, feedsToJudgeOn(*plan.source, records), engine, progress, 0);
    const Score score = probe.scoreOf(plan.model, outputs);
    const NoiseLimits limits = limitsOf(plan, score);
    PlanCheck check;
    if (!samples->isRandom && !probe.fixesDurations() && score.feeds() > 0)
        check.score = stableScore(score, plan, *samples, engine, progress);

    if (!misfits.empty() && (score.noise() > limits.healthy || std::ranges::any_of(misfits, &Misfit::clipsMuch))) {
        Recipe fresh = plan.recipe;
        for (const Misfit& each : misfits) fresh.ranges[each.label] = each.calibrated;
        const Score better = probe.scoreOf(planner.plan(fresh, progress).model, outputs);
        if (score.noise() > 2 * better.noise())
            check.problems.push_back(staleRangeProblem(
                plan, misfits,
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
                 countText(probe.feeds(), samples->isRandom ? "made-up feed" : "feed"), limits.effectOf(score.noise()),
                 samples->isRandom ? "Real samples may show otherwise, and allow more recovery. With them, " : "")});
    return check;
}

}  // namespace ql
