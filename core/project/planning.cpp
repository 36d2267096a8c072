#include "core/analysis/idle_rules.h"
#include "core/capture/capture_reader.h"
#include "core/capture/made_up_samples.h"
#include "core/capture/own_text.h"
#include "core/model/labels.h"
#include "core/model/summary.h"
#include "core/planner/planner.h"
#include "core/project/project.h"
#include "core/quant/decide/calibrated_tensors.h"
#include "core/quant/emit/trim.h"
#include "core/quant/recipe/rules.h"
#include "core/quant/statistics/work.h"
#include "kernels/device/device.h"

namespace ql {
namespace {

void refuseIdleRecipe(const Plan& plan) {
    constexpr size_t kMostReasons = 5;
    if (!plan.recipe.quantizesAnything() || plan.changesAnything()) return;
    std::set<std::string> reasons;
    for (const Decision& decision : plan.decisions)
        if (decision.asked != Precision::Fp32 && reasons.size() < kMostReasons) reasons.insert(decision.note);
    fail(ErrorKind::Unmet, "no node was quantized{}{}",
         reasons.empty() ? "" : "; of each that was asked for, one of these holds:\n  ",
         joinText({reasons.begin(), reasons.end()}, "\n  "));
}

void warnOfRisks(const Plan& plan, const Progress& progress) {
    for (const NodeId id : plan.decisions.ids())
        if (const Decision& decision = plan.decisions[id];
            decision.computes && decision.precision == decision.asked && !decision.note.empty())
            progress.warn(formatted("{} is {} as asked, but {}", describeNode(*plan.source, id),
                                    nameOf(decision.precision), decision.note));
    for (const std::string& warning : plan.warnings) progress.warn(warning);
}

void requireWeights(const Project& project) {
    require(project.hasWeights || !project.recipe.quantizesAnything(),
            "a capture holds no weights to quantize; open the model first, and then the capture");
}

}  // namespace

void Project::record(const Path& scratchFile, const Progress& progress) {
    if (engine.device) engine.device->comparisons().difference.clear();  // this run finds its own
    Capture made = capture(unquantizedPlan(model), *samples, engine,
                           {.file = scratchFile, .holdsOut = true, .isScratch = true}, progress);
    if (made.wasCancelled)
        progress.warn(formatted("the run was cancelled: histograms and ranges rest on {} of {} inputs",
                                made.records.feeds, samples->count));
    run = RunResult::of(std::move(made), model, engine);
}

void Project::writeSamples(const Progress& progress) {
    if (parts || !canWriteText(*model)) return;
    const int64_t tokens = usualOwnTokens(*model) * (recipe.recovery == Recovery::Best ? 3 : 1);
    try {
        samples =
            std::make_shared<const Samples>(writeOwnText(model, recipe.task.text, python, tokens, engine, progress));
        forgetActivations();
    } catch (const Error& error) {
        if (!isCausedByInput(error)) throw;
        progress.warn(formatted("the model could not write its own samples: {}", error.what()));
    }
}

void Project::calibrate(const Recipe& served, bool holdsOut, const Progress& progress) {
    if (records() != nullptr && !run->scope) return;
    requireWeights(*this);
    if (!rangesFile.empty()) {
        run = RunResult::of({.records = readRecords(rangesFile, model), .file = rangesFile}, model, engine);
        return;
    }
    if (!served.quantizesAnything()) return;
    if (!samples && served.mentions(hasIntegerWeights) && served.recovery != Recovery::None) writeSamples(progress);
    if (samples) {
        const std::vector<TensorId> tensors = tensorsToCalibrate(*model, served);
        const RunResult::Scope scope{{tensors.begin(), tensors.end()}, holdsOut};
        if (run && run->scope && run->scope->covers(scope)) return;
        run = RunResult::of(calibrationRun(model, served, *samples, holdsOut, engine, progress), model, engine, scope);
        return;
    }
    for (const Precision precision : {Precision::Int8, Precision::Fp8, Precision::W8A16})
        require(
            !served.mentions(precision),
            "{} needs ranges, from samples or a capture: give --data or --ranges, or choose int8-dynamic, w8 or w4, "
            "which need neither",
            nameOf(precision));
    try {
        const Samples madeUp = makeUpSamples(model, inputSizes(), engine, progress);
        run = RunResult::of(calibrationRun(model, served, madeUp, false, engine, progress), model, engine);
    } catch (const Error& error) {
        if (!isCausedByInput(error)) throw;  // else the plan rests on the constants alone
    }
}

std::shared_ptr<Planner> Project::planner() const {
    return run ? run->planner : std::make_shared<Planner>(model, nullptr, engine);
}

Outcome Project::sketch() const {
    requireWeights(*this);
    Outcome outcome{planner()->sketch(recipe)};
    outcome.findings = findingsOf(outcome.plan, records());
    outcome.weightBytes = weightBytes(outcome.plan.model);
    outcome.fileBytes = exportedBytes(outcome.plan);
    outcome.macShares = macShares(outcome.plan, macsOf(*model, records()));
    return outcome;
}

Plan Project::planQuietly(const Progress& progress) {
    if (recipe.quantizesAnything()) calibrate(recipe, false, progress);
    return planner()->plan(recipe, progress);
}

Planned Project::plan(const Progress& progress, bool isFinal) {
    calibrate(recipe, false, progress);
    Planned planned{isFinal ? planner()->plan(recipe, progress) : planner()->planBySite(recipe, progress),
                    records() != nullptr ? run->records : nullptr};
    // One part may be left as it is by rules that are meant for the other.
    const bool isForOtherPart = parts && !planned.plan.changesAnything() && recipe.otherPart.empty() &&
                                otherPart().planQuietly(progress).changesAnything();
    if (!isForOtherPart) refuseIdleRecipe(planned.plan);
    const std::vector<Rule> unmatched = parts ? ql::unmatchedRules(*model, recipe) : std::vector<Rule>();
    const size_t first = recipe.rules.size() - typedRules.size();
    for (size_t i = 0; i < typedRules.size(); ++i)
        if (const std::string reason = whyRuleIsIdle(planned.plan, first + i, *planner(), progress);
            !reason.empty() && std::ranges::count(unmatched, recipe.rules[first + i]) == 0)
            progress.warn(formatted("--set '{}' changes nothing: {}", typedRules[i], reason));
    warnOfRisks(planned.plan, progress);
    return planned;
}

}  // namespace ql
