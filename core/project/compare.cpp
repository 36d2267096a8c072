#include "core/project/compare.h"
#include "core/analysis/evaluation_html.h"
#include "core/compare/dump_run.h"
#include "core/compare/preparation.h"
#include "core/compare/report.h"
#include "core/quant/pipeline.h"
#include "core/samples/npz.h"

namespace ql {
namespace {

bool haveEqualFeeds(const Side& first, const Side& second) {
    return first.plan && second.plan && !first.hasOtherSamples && !second.hasOtherSamples;
}

std::unique_ptr<Run> runOf(const Side& side) {
    const Project& project = side.project;
    if (!side.plan) return savedRun(side.capture, project.hasWeights ? project.model : nullptr);
    return liveRun(side.title, side.plan, project.calibrationSamples(), project.engine,
                   side.runtime ? observedIn(*side.runtime) : MakeObservedRun());
}

Comparison compareWithDump(const Side& first, const Path& path, const Engine& engine, CompareOptions options,
                           const Progress& progress) {
    require(first.plan != nullptr, "comparing with {} runs the model, which needs its file and samples",
            fileNameOf(path));
    const Samples& samples = *first.project.samples;
    const std::vector<DumpedFeed> feeds =
        feedsOfDump(openDump(path, progress), *first.project.model, samples, progress);
    std::vector<size_t> indices(feeds.size());
    std::ranges::transform(feeds, indices.begin(), &DumpedFeed::sample);
    const std::unique_ptr<Run> reference =
        liveRun(first.title, first.plan, samples.only(indices), first.project.engine);
    const std::unique_ptr<Run> dump = dumpRun(fileNameOf(path), feeds, *reference, progress);
    require(std::ranges::any_of(dump->tensors, [&](TensorId id) { return (*dump->model)[id].producer.valid(); }),
            "{}: no array of it has the name, the module or the values of an activation of {}; is it of this model and "
            "of these samples?",
            path, first.title);
    options.haveEqualFeeds = true;
    return compareRuns(*reference, *dump, engine, options, progress);
}

/// The names of the recipe's samples and of others, with their folders if the names are the same.
std::pair<std::string, std::string> titlesOfSamples(const Recipe& recipe, const Path& other) {
    const auto titleOf = [&](const Path& path) {
        const bool areAlike = fileNameOf(recipe.data.samples) == fileNameOf(other);
        return (areAlike ? fileNameOf(path.parent_path()) + "/" : "") + fileNameOf(path);
    };
    return {titleOf(recipe.data.samples) +
                (recipe.data.moreSamples.empty() ? "" : " + " + titleOf(recipe.data.moreSamples)),
            titleOf(other)};
}

}  // namespace

Side Side::of(std::string title, Project project, const Progress& progress) {
    auto plan = std::make_shared<const Plan>(project.planQuietly(progress));
    for (const std::string& warning : plan->warnings) progress.warn(warning);
    return {std::move(title), std::move(project), std::move(plan)};
}

void Side::useSamples(const Path& source, const Progress& progress) {
    const Recipe& recipe = project.recipe;
    SampleOptions options = recipe.optionsFor(source);
    if (source == recipe.data.samples) {
        options = recipe.sampleOptions();
    } else if (recipe.data.labels.empty()) {
        options.labelColumn = recipe.data.labelColumn;
        options.mayLackLabels = true;
    }
    project.run = nullptr;
    project.openSamples(options, progress);
    hasOtherSamples = true;
}

Project counterpartOf(const Project& project, const Recipe& other, const Progress& progress) {
    Project second = project;
    second.recipe = withPreparationOf(project.recipe, project.parts ? other.forPart(project.recipe.data.part) : other);
    second.typedRules.clear();
    second.forgetActivations();
    std::error_code missing;
    if (!other.data.model.empty() && !std::filesystem::equivalent(other.data.model, project.model->path, missing) &&
        !std::filesystem::equivalent(other.data.model, project.recipe.data.model, missing)) {
        if (!std::filesystem::is_directory(other.data.model, missing)) second.recipe.data.part = Part::Decoder;
        second.model = Project::open(second.recipe, {}, progress).model;
        second.parts.reset();
    }
    const bool sharesFeeds = prepareAlike(project.recipe, second.recipe);
    if (!sharesFeeds || second.model != project.model) second.run = nullptr;
    const Samples own = project.calibrationSamples();
    if (sharesFeeds) {
        second.samples = std::make_shared<const Samples>(samplesFor(second.model, project.model, own));
        return second;
    }
    SampleOptions options = project.recipe.sampleOptions();
    options.preparation = static_cast<const Preparation&>(second.recipe.task);
    second.openSamples(options, progress);
    if (own.count < project.samples->count)
        second.samples = std::make_shared<const Samples>(second.samples->first(own.count));
    return second;
}

std::pair<Side, Side> sidesOf(const Project& project, const std::shared_ptr<const Plan>& plan,
                              const Counterpart& counterpart, const Progress& progress) {
    using Kind = Counterpart::Kind;
    const bool isLive = project.samples && project.hasWeights && project.records() != nullptr;
    require(isLive || counterpart.kind == Kind::File,
            "this comparison runs the model, which needs its file and samples");
    Side first{"FP32", project};
    if (isLive) {
        first.plan = std::make_shared<const Plan>(unquantizedPlan(project.model));
    } else {
        first.capture = project.run->file;
    }
    Side second = first;
    switch (counterpart.kind) {
        case Kind::Recipe: second = {kThisRecipe, project, plan}; break;
        case Kind::Dump: return {first, {.project = project, .dump = counterpart.path}};
        case Kind::Runtime:
            if (plan) second = {kThisRecipe, project, plan};
            second.title += formatted(" in {}", titleOf(counterpart.runtime));
            second.runtime = {counterpart.runtime, counterpart.path.string()};
            break;
        case Kind::Cpu:
            first.title = "the CPU";
            first.project.engine.device = nullptr;
            first.project.samples = std::make_shared<const Samples>(project.calibrationSamples());
            first.project.run = nullptr;  // whose records are the GPU's
            second.title = "The GPU";
            break;
        case Kind::Samples:
            std::tie(first.title, second.title) = titlesOfSamples(project.recipe, counterpart.path);
            second.useSamples(counterpart.path, progress);
            break;
        case Kind::File:
            if (isDump(counterpart.path)) return {first, {.project = project, .dump = counterpart.path}};
            if (isHdf5(counterpart.path)) return {first, {.project = project, .capture = counterpart.path}};
            require(project.samples != nullptr, "running {} needs samples", fileNameOf(counterpart.path));
            // Another recipe is compared with this one. Anything else is compared with FP32.
            if (counterpart.isRecipeFile() && plan) first = {"this recipe", project, plan};
            second = Side::of(fileNameOf(counterpart.path),
                              counterpartOf(project, recipeAt(counterpart.path), progress), progress);
            break;
    }
    return {first, second};
}

Comparison compare(const Side& first, const Side& second, const Engine& engine, CompareOptions options,
                   const Progress& progress) {
    if (!second.dump.empty()) return compareWithDump(first, second.dump, engine, options, progress);
    const std::unique_ptr<Run> reference = runOf(first);
    const Records* known = first.project.records();
    if (first.plan && !first.plan->changesAnything() && known != nullptr && known->samples &&
        !first.project.run->file.empty())
        reference->records = first.project.run->records;
    options.haveEqualFeeds = haveEqualFeeds(first, second);
    return compareRuns(*reference, *runOf(second), engine, options, progress);
}

std::string comparisonPage(const Comparison& comparison, const Side& first, const Side& second,
                           const Progress& progress) {
    if (!second.plan || !second.plan->changesAnything()) return comparisonHtml(comparison);
    const Recipe& recipe = second.plan->recipe;
    if (!haveEqualFeeds(first, second) || second.runtime || first.project.model != second.project.model ||
        first.plan->changesAnything() || !prepareAlike(first.project.recipe, recipe))
        return comparisonHtml(comparison, accuracyHtml(nullptr, &recipe));
    const Evaluation evaluation = second.project.evaluate(*second.plan, progress).evaluation;
    return comparisonHtml(comparison, accuracyHtml(&evaluation, &recipe));
}

}  // namespace ql
