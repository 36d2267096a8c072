#include "core/model/onnx_file.h"
#include "core/planner/planner.h"
#include "core/project/project.h"
#include "core/quant/emit/trim.h"
#include "core/quant/recipe/rules.h"
#include "core/task/box_layouts.h"
#include "core/user_code/user_code.h"

namespace ql {
namespace {

RunModel runnerInOnnxRuntime(const Plan& plan) {
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "quantized.onnx");
    writeModel(plan.model, scratch.path());
    return ortRunnerFor(*plan.source, scratch.path());
}

}  // namespace

WhatIf& Project::whatIf(const std::shared_ptr<UserMetric>& metric) const {
    std::optional<WhatIf>& cached = *whatIf_;
    return (cached ? *cached : cached.emplace(model, calibrationSamples(), engine)).judgeBy(metric, false);
}

WhatIf& Project::whatIfToSearch(const std::shared_ptr<UserMetric>& metric) const {
    if (metric && testSet && !metric->tellsSetsApart)
        invalid(
            "{} would judge both the samples and the test set, whose indices both count from 0. Give it a parameter "
            "named `test`, which says which set a feed is from, or leave out the test set",
            metric->title);
    return whatIf(metric);
}

std::shared_ptr<UserMetric> Project::userMetric(const Progress& progress) const {
    const Path& reference = recipe.task.userMetric;
    if (reference.empty()) return nullptr;
    require(code != nullptr, "{}: Python code is run only after you have confirmed it", reference);
    return code->metricFor(reference, progress);
}

std::shared_ptr<UserMetric> Project::leadingMetric(const std::shared_ptr<const Samples>& set,
                                                   const Progress& progress) const {
    if (!recipe.task.userMetric.empty()) return userMetric(progress);
    const Measure measure = recipe.task.measure;
    if (!set || parts || (measure == Measure::Auto ? !mayGiveBoxes(*model) : measure != Measure::Boxes)) return nullptr;
    std::erase_if(*taskMetrics_, [](const TaskMetric& known) { return known.set.expired(); });
    for (const TaskMetric& known : *taskMetrics_)
        if (known.set.lock() == set && known.model.lock() == model && known.outputs == recipe.outputs &&
            known.measure == measure)
            return known.metric;
    const Feed feed = set->read(0);
    const std::vector<Tensor> outputs =
        concerning(set->describe(0), [&] { return Session(*model, engine.forOnePass(feed)).run(feed, {}, progress); });
    Evaluator evaluator(*model, {*set, recipe.outputs, measure});
    evaluator.add(0, feed, outputs, outputs);
    taskMetrics_->push_back({set, model, recipe.outputs, measure, evaluator.leadingMetric()});
    return taskMetrics_->back().metric;
}

Judging Project::judging(const Progress& progress) const {
    Judging made{testSet ? *testSet : calibrationSamples(), recipe.outputs, recipe.task.measure, testSet != nullptr};
    if (testSet && samples) made.calibration = calibrationSamples();
    made.metric = leadingMetric(testSet ? testSet : samples, progress);
    return made;
}

Judged Project::evaluate(const Plan& plan, const Progress& progress) const {
    if (const std::optional<Judging> pair = judgingOfPair(progress)) return evaluatePair(plan, *pair, progress);
    auto [score, evaluation] = ql::evaluate(plan, judging(progress), engine, progress);
    return {std::move(score), std::move(evaluation)};
}

std::pair<Score, std::optional<Evaluation>> Project::measure(const Plan& plan,
                                                             const std::function<void(const Score&)>& partial,
                                                             const Progress& progress) const {
    std::shared_ptr<UserMetric> metric = leadingMetric(samples, progress);
    if (metric && testSet && !metric->tellsSetsApart) metric = nullptr;  // it is for the test set
    WhatIf& scorer = whatIf(metric);
    WhatIf::Options options{.partial = partial, .remembers = plan.changesAnything(), .wantsInterval = !testSet};
    const Feeds feeds = firstFeeds(scorer.samples().count);
    if (testSet) return {scorer.score(plan, feeds, options, progress), std::nullopt};
    if (sourcesOf(samples)) return {scorer.score(plan, feeds, options, progress), evaluate(plan, progress).evaluation};
    Evaluator evaluator(*model, judging(progress));
    options.observe = std::bind_front(&Evaluator::add, &evaluator);
    const Score score = scorer.score(plan, feeds, options, progress);
    return {score, evaluator.result(score, progress)};
}

Score Project::measureFirstFeed(const Plan& plan, const Progress& progress) const {
    return whatIf().score(plan, {0}, {.remembers = false}, progress);
}

void Project::warmUp(const Progress& progress) const { whatIf().prepare(0, progress); }

bool Project::canMeasureHoldout(const Plan& plan) const {
    return samples && run && run->withoutHoldout && (plan.hasStaticRanges() || !plan.recoveries.empty()) &&
           heldOutFeeds(run->records->feeds).size() >= kLeastForInterval;
}

Score Project::measureHoldout(const Progress& progress) const {
    return whatIf().score(run->withoutHoldout->plan(recipe, progress), heldOutFeeds(run->records->feeds),
                          {.remembers = false}, progress);
}

void Project::measureRemedies(const std::vector<Finding>& findings,
                              const std::function<void(const Finding&, const RemedyGain&)>& observe,
                              const Progress& progress) const {
    ql::measureRemedies(whatIf(), recipe, *planner(), findings, observe, progress);
}

Sensitivity Project::sensitivity(Precision precision, bool isQuick, Ranking by,
                                 const std::function<void(const Sensitivity&)>& partial, const Progress& progress) {
    require(by == Ranking::ByMeasurement || recipe.task.userMetric.empty(),
            "your own metric has no gradient, so it cannot be estimated; leave out --estimate or --metric");
    WhatIf& scorer = whatIfToSearch(userMetric(progress));
    calibrate(calibrationRecipe(recipe, {.allowed = {precision}}), false, progress);
    const Feeds all = firstFeeds(scorer.samples().count);
    Sensitivity ranking = rankSensitivity(scorer, recipe, *planner(), precision,
                                          isQuick ? feedsToRankOn(scorer, records(), all) : all, by, partial, progress);
    if (ranking.ranked.empty())
        fail(ErrorKind::Unmet, "no node of this model can be quantized to {}", nameOf(precision));
    if (samples->isRandom) progress.warn("the ranking rests on random noise, which says little about real inputs");
    return ranking;
}

std::optional<LossEstimates> Project::estimateLosses(const Plan& plan, const Progress& progress) const {
    return LossEstimates::of(plan, *planner(), progress);
}

Tuning Project::tune(TuneOptions options, const std::function<void(const Tuning&)>& partial, const Progress& progress) {
    if (!samples) writeSamples(progress);
    require(samples != nullptr, "--data is required, since only a decoder with a cache can write its own samples");
    WhatIf& scorer = whatIfToSearch(leadingMetric(samples, progress));
    pinOtherPart(progress);
    if (parts && options.goal.kind == Goal::Kind::Size)
        options.otherBytes = exportedBytes(otherPart().planQuietly(progress));
    if (options.goal.kind == Goal::Kind::Drop) {
        require(!sourcesOf(samples),
                "one part is searched at a time, by its own outputs; give --max-kl for the decoder, or --min-sqnr for "
                "the encoder");
        options.goal.isOfUserMetric = scorer.metric() != nullptr;
        require(options.goal.isOfUserMetric || samples->labelsOf, "--max-drop needs --labels, or your own --metric");
    }
    calibrate(calibrationRecipe(recipe, options), true, progress);
    if (testSet) options.test = judging(progress);
    Tuning tuning =
        ql::tune(scorer, recipe, *planner(), run ? run->withoutHoldout.get() : nullptr, options, partial, progress);
    if (tuning.options.cost == Cost::Time && tuning.best && tuning.best->cost > 1)
        progress.warn("its conversions are estimated to make this recipe slower than FP32; --cost measured times it");
    return tuning;
}

Tuned Project::adopt(Tuning tuning, const Progress& progress) {
    if (tuning.best) recipe = tuning.best->recipe.withFilesOf(recipe);
    typedRules.clear();
    Tuned tuned{std::move(tuning), plan(progress, testSet != nullptr)};
    if (testSet) tuned.onTestSet = evaluate(tuned.best.plan, progress);
    return tuned;
}

History Project::explore(ExploreOptions options, const AttemptObserver& observe, const Progress& progress) {
    if (options.allowed.empty()) options.allowed = explorablePrecisions(recipe);
    require(std::erase(options.allowed, Precision::Fp32) == 0 || !options.allowed.empty(),
            "allow a precision below fp32");
    for (const Precision precision : options.allowed)
        if (const std::string reason = whyUnavailable(*model, recipe, {}, precision); !reason.empty())
            invalid("{}", reason);
    WhatIf& scorer = whatIfToSearch(leadingMetric(samples, progress));
    pinOtherPart(progress);
    calibrate(calibrationRecipe(recipe, {.allowed = options.allowed}), !testSet, progress);
    if (testSet) options.test = judging(progress);
    if (samples->isRandom) progress.warn("the figures rest on random noise, which says little about real inputs");
    return ql::explore(scorer, recipe, *planner(), run->withoutHoldout.get(), options, observe, progress);
}

Attempt Project::attemptOf(const Plan& plan) const {
    Attempt attempt = Attempt::of(recipe, plan, records());
    if (records() != nullptr) attempt.basis = basisOf(*model, *records(), recipe.outputs);
    return attempt;
}

Generated Project::generate(GenerateOptions options, bool inOnnxRuntime,
                            const std::function<void(const Generation&)>& partial, const Progress& progress) {
    options.text = recipe.task.text;
    options.python = python;
    const ModelPair models = parts.value_or(ModelPair{.decoder = model});
    checkGeneration(models, options);
    const auto make = [&](const Model& source, const Plan* made) {
        if (!inOnnxRuntime) return runnerFor(made != nullptr ? made->model : source, engine, progress);
        return made != nullptr ? runnerInOnnxRuntime(*made) : ortRunnerFor(source, source.path);
    };
    Generated result;
    if (recipe.quantizesAnything() || (parts && otherPart().recipe.quantizesAnything()))
        result.planned = plan(progress);
    const PairRunner reference = runnersOf(nullptr, make, progress);
    const PairRunner quantized = result.planned ? runnersOf(&result.planned->plan, make, progress) : PairRunner();
    result.generation =
        ql::generate(models, reference, result.planned ? quantized : reference, options, partial, progress);
    return result;
}

Verification Project::verify(const Path& exported, RuntimeChoice runtime, const Progress& progress) const {
    runtime.python = python;
    // An export of one part, as a file, is verified on that part's own feeds.
    if (const std::optional<Judging> pair = judgingOfPair(progress);
        pair && parts && std::filesystem::is_directory(exported))
        return verifyPair(Seq2Seq(*parts, recipe.task), exported, *pair, engine, runtime, progress);
    const std::optional<ModelFolder> folder = ModelFolder::at(exported);
    const bool isEncoder = folder && recipe.data.part == Part::Encoder;
    return ql::verify(model, isEncoder ? folder->root / folder->encoder : exported, judging(progress), engine, runtime,
                      progress);
}

}  // namespace ql
