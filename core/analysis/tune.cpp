#include "core/analysis/tune.h"

#include "core/analysis/tune_measured.h"
#include "core/analysis/tune_quality.h"
#include "core/analysis/tune_size.h"
#include "core/model/labels.h"
#include "core/quant/decide/range_chooser.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

/// Records in `tuning` where the recipe that was found differs from the given one in its calibration method, its level
/// of recovery and its ranges.
void listChangedSettings(Tuning& tuning, const Recipe& given, const Recipe& found, const WhatIf& whatIf,
                         Planner& planner) {
    if (found.calibration.method != given.calibration.method) tuning.methodBefore = given.calibration.method;
    if (found.recovery != given.recovery) tuning.recoveryBefore = given.recovery;
    if (found.ranges == given.ranges) return;
    Recipe calibrated = found;
    calibrated.ranges = given.ranges;
    const Model& source = *whatIf.source();
    const RangeChooser chooser(source, source, calibrated, *planner.records(), *whatIf.engine().store,
                               planner.sketch(found).fisher.get());
    const auto labels = tensorLabels(source);
    for (const TensorId id : labels.ids())
        if (found.ranges.contains(labels[id]) && !given.ranges.contains(labels[id]))
            tuning.ranges.push_back({labels[id], chooser.rangeOf(id), found.ranges.at(labels[id])});
}

/// The export is calibrated on all feeds, so by chance it can do worse on the held-out ones than the plan that was
/// checked on them. If it then misses the goal on the samples as a whole, this returns its result on those feeds.
std::optional<Confirmation> missOfExport(const Goal& goal, WhatIf& whatIf, const Plan& plan, const Feeds& holdout,
                                         const Progress& progress) {
    Confirmation own = confirm(goal, whatIf, plan, holdout, {whatIf.samples(), plan.recipe.outputs}, progress);
    if (goal.isReachedBy(own.figure)) return std::nullopt;
    const Score whole = whatIf.score(plan, firstFeeds(whatIf.samples().count), {.remembers = false}, progress);
    return goal.isReachedBy(goal.figureOf(whole)) ? std::nullopt : std::optional(std::move(own));
}

void judgeOnTestSet(Tuning& tuning, const Recipe& found, const Judging& test, const WhatIf& searched, Planner& planner,
                    const Progress& progress) {
    const Goal& goal = tuning.options.goal;
    const bool lacksLabels = goal.kind == Goal::Kind::Drop && !goal.isOfUserMetric && !test.samples.labelsOf;
    if (goal.kind == Goal::Kind::Size || lacksLabels) return;
    WhatIf whatIf(searched.source(), test.samples, searched.engine(), ActivationCache(0));
    whatIf.judgeBy(test.metric, true);
    tuning.tested =
        confirm(goal, whatIf, planner.plan(found, progress), firstFeeds(test.samples.count), test, progress);
    if (tuning.verdict == Verdict::Met || tuning.verdict == Verdict::Unconfirmed)
        tuning.verdict = tuning.tested->verdictFor(goal);
}

}  // namespace

void Trial::inspect(const Plan& plan) {
    isIdle = !plan.changesAnything();
    const auto fatal = std::ranges::find_if(plan.problems, &Problem::isFatal);
    problem = fatal != plan.problems.end() ? fatal->sentence : "";
}

void Tuning::endWithout(const std::string& problem) {
    obstacle = problem.empty() ? "no node was quantized: none can take any of the allowed precisions"
                               : "no quantized recipe that was tried is fit to deploy. " + problem;
}

void Tuning::endInFp32(Trial idle) {
    idle.recipe.base = Precision::Fp32;
    idle.recipe.rules.clear();  // `export` refuses a recipe that asks for a precision which no node takes
    best = std::move(idle);
    verdict = Verdict::Unquantized;
}

bool Tuning::addToFrontier(const Trial& trial, const std::function<bool(const Trial&, const Trial&)>& beats) {
    if (std::ranges::any_of(frontier, [&](const Trial& other) { return beats(other, trial); })) return false;
    std::erase_if(frontier, [&](const Trial& other) { return beats(trial, other); });
    frontier.insert(std::ranges::lower_bound(frontier, trial.cost, {}, &Trial::cost), trial);
    return true;
}

std::string Tuning::verdictSentence() const {
    const Goal& goal = options.goal;
    if (!best) return obstacle;
    if (verdict == Verdict::Unquantized)
        return goal.kind == Goal::Kind::Size
                   ? formatted("Nothing is quantized, since the model fits as it is: it takes {}",
                               byteText(best->bytes))
                   : "Nothing is quantized";
    if (goal.kind == Goal::Kind::Size)
        return formatted("{}{}",
                         verdict == Verdict::Met ? "The goal is met: the export takes "
                                                 : "The goal is out of reach: the smallest export takes ",
                         byteText(best->bytes));
    if (!goal.isReachedBy(goal.figureOf(best->score)))
        return "The goal is out of reach; this is the nearest recipe that quantizes anything";
    if (tested && tested->verdictFor(goal) == verdict) return tested->sentenceFor(goal);
    if (heldOut) return heldOut->sentenceFor(goal);
    return formatted("The search reached the goal, but under {} inputs are too few to hold any out and tell",
                     kEnoughToHoldOut);
}

std::string Tuning::speedSentence() const {
    const std::string_view runtime = titleOf(options.runtime.kind);
    const std::string plain = best->recipe.quantizesAnything() ? "FP32, but for the nodes that you set" : "FP32";
    if (!latencies)
        return formatted("No quantized recipe is both good enough and faster in {}, so this one is {}", runtime, plain);
    const std::string times = formatted("{:.3f} ms in {}, against FP32's {:.3f} ms", latencies->milliseconds, runtime,
                                        latencies->sourceMilliseconds);
    return latencies->isFaster()
               ? "The recipe takes " + times
               : formatted("The quantized recipe was not clearly faster: it took {}. So this one is {}", times, plain);
}

bool mayGainFromBestRecovery(const Plan& plan, const Records* records) {
    return isQuickToRun(*plan.source, records) ||
           macShares(plan, macsOf(*plan.source, records))[static_cast<size_t>(Precision::W4)] > 0.5;
}

Recipe calibrationRecipe(const Recipe& recipe, const TuneOptions& options) {
    Recipe widest = recipe;
    widest.base = Precision::Fp32;
    // Calibrating for any precision in this list records everything that the precisions before it need.
    for (const Precision precision : {Precision::W4, Precision::W8, Precision::Int8Dynamic, Precision::Fp8,
                                      Precision::W8A16, Precision::Int8, Precision::Bf16, Precision::Fp16})
        if (std::ranges::count(options.allowed, precision) > 0) widest.base = precision;
    return widest;
}

Tuning tune(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout, const TuneOptions& options,
            const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    Tuning tuning = options.cost == Cost::Measured && options.goal.kind != Goal::Kind::Size
                        ? tuneByTimer(whatIf, recipe, planner, withoutHoldout, options,
                                      Timer::in(options.runtime, whatIf, progress), partial, progress)
                        : searchRecipes(whatIf, recipe, planner, withoutHoldout, options, nullptr, partial, progress);
    if (!tuning.best) fail(ErrorKind::Unmet, "{}", tuning.obstacle);
    if (options.test && !tuning.best->isIdle)
        judgeOnTestSet(tuning, tuning.best->recipe, *options.test, whatIf, planner, progress);
    return tuning;
}

Tuning searchRecipes(WhatIf& whatIf, const Recipe& recipe, Planner& planner, Planner* withoutHoldout,
                     const TuneOptions& options, const MeasuredTimes* measured,
                     const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    require(!options.allowed.empty(), "no precision is allowed");
    const Goal& goal = options.goal;
    const Feeds holdout = heldOutFeeds(whatIf.samples().count);
    const auto checkOnHoldout = [&](Tuning found) {
        if (holdout.empty() || !found.best) return found;
        const Plan plan = (withoutHoldout != nullptr ? *withoutHoldout : planner).plan(found.best->recipe, progress);
        found.heldOut = confirm(goal, whatIf, plan, holdout, {whatIf.samples(), recipe.outputs}, progress);
        if (withoutHoldout != nullptr && found.verdict == Verdict::Unconfirmed &&
            goal.isReachedBy(found.heldOut->figure))
            if (auto miss =
                    missOfExport(goal, whatIf, planner.planBySite(found.best->recipe, progress), holdout, progress))
                found.heldOut = std::move(miss);
        if (withoutHoldout == nullptr && planner.records() != nullptr)
            found.heldOut->doubt = "the ranges are a capture's, which may have been made from them";
        if (found.verdict == Verdict::Unconfirmed) found.verdict = found.heldOut->verdictFor(goal);
        return found;
    };
    const Feeds feeds = heldOutFeeds(whatIf.samples().count, false);
    if (goal.kind == Goal::Kind::Size)
        return checkOnHoldout(tuneForSize(whatIf, recipe, planner, options, feeds, partial, progress));
    Tuning tuning = tuneForQuality(whatIf, recipe, planner, withoutHoldout, options, measured, feeds, checkOnHoldout,
                                   partial, progress);
    if (tuning.best) listChangedSettings(tuning, recipe, tuning.best->recipe, whatIf, planner);
    return tuning;
}

}  // namespace ql
