#include "core/analysis/verdict.h"

#include "core/metrics/score_intervals.h"

namespace ql {
namespace {

/// Returns the worse end of the 95% confidence interval for this kind of goal, in the goal's unit. Returns nullopt if
/// the evaluation has no such interval.
std::optional<double> boundIn(const Evaluation& evaluation, Goal::Kind kind) {
    for (const auto& [name, reference, value, interval] : evaluation.estimates) {
        if (!interval) continue;
        if (kind == Goal::Kind::Agreement && name == "agreement") return reference + interval->low;
        if (kind == Goal::Kind::Drop && name == "top1") return -interval->low;
        if (kind == Goal::Kind::Divergence && name == "kl") return interval->high;
    }
    return std::nullopt;
}

}  // namespace

Verdict Confirmation::verdictFor(const Goal& goal) const {
    if (!goal.isReachedBy(figure)) return Verdict::Missed;
    return bound && goal.isReachedBy(*bound) && doubt.empty() ? Verdict::Met : Verdict::Unconfirmed;
}

std::string Confirmation::sentenceFor(const Goal& goal) const {
    const Verdict verdict = verdictFor(goal);
    if (verdict == Verdict::Met) return formatted("The goal is met: {} confirm it", samples);
    if (verdict == Verdict::Missed) return formatted("The goal is missed: {} give {}", samples, goal.textOf(figure));
    if (!doubt.empty()) return formatted("The search reached the goal, but {} cannot confirm it: {}", samples, doubt);
    return formatted("The search reached the goal, but {} are too few to tell: {}", samples,
                     bound ? "the true figure may be " + goal.textOf(*bound)
                           : formatted("an interval needs {} or more", kLeastForInterval));
}

Confirmation confirm(const Goal& goal, WhatIf& whatIf, const Plan& plan, const Feeds& feeds, Judging judging,
                     const Progress& progress) {
    const bool isOfLogits = goal.kind != Goal::Kind::Sqnr && goal.kind != Goal::Kind::Size && !goal.isOfUserMetric;
    const std::string set = judging.isTestSet ? "test" : "held-out";
    judging.measure = Measure::Auto;
    if (isOfLogits) judging.measure = Roles(*plan.source).logits ? Measure::Tokens : Measure::Classes;
    Evaluator evaluator(*plan.source, std::move(judging));
    WhatIf::Options options{.remembers = false, .wantsInterval = true};
    if (isOfLogits) options.observe = std::bind_front(&Evaluator::add, &evaluator);

    Confirmation confirmation{whatIf.score(plan, feeds, options, progress)};
    const Evaluation evaluation = evaluator.result({}, progress);
    confirmation.samples = isOfLogits && !evaluation.areFeedsPooled
                               ? countText(evaluation.samples, set + " sample")
                               : countText(confirmation.score.feeds(), set + " input");
    confirmation.figure = goal.figureOf(confirmation.score);
    confirmation.bound =
        goal.kind == Goal::Kind::Sqnr ? leastOutputSqnr(confirmation.score) : boundIn(evaluation, goal.kind);
    if (const std::optional<Estimate>& custom = confirmation.score.custom;
        goal.isOfUserMetric && custom && custom->interval)
        confirmation.bound = -custom->interval->low;
    if (whatIf.samples().sources && set != "test")
        confirmation.doubt = "they are steps of the same samples that calibration saw";
    if (whatIf.samples().stream) confirmation.doubt = "the chunks of one clip are not independent";
    if (whatIf.samples().isRandom) confirmation.doubt = "they are random noise";
    if (std::ranges::count(evaluation.findings, "test-overlap", &Finding::kind) > 0)
        confirmation.doubt = "some of them are among the calibration samples";
    return confirmation;
}

}  // namespace ql
