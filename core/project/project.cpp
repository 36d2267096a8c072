#include "core/project/project.h"
#include "core/model/onnx_file.h"
#include "core/project/stamps.h"
#include "core/quant/recipe/rules.h"
#include "core/samples/text_file.h"
#include "core/support/csv.h"
#include "core/user_code/user_code.h"

namespace ql {
namespace {

std::vector<std::string> readClassNames(const Path& path) {
    if (path.empty()) return {};
    return concerning(path, [&] {
        const TextFile lines(path, [](std::string_view& rest) { return !trimmed(takeLine(rest)).empty(); }, {});
        require(lines.size() > 0, "there are no names in it");
        std::vector<std::string> names(lines.size());
        for (size_t i = 0; i < names.size(); ++i) {
            const std::string record(lines[i]);
            std::string_view rest = record;
            names[i] = trimmed(takeLine(rest));
        }
        return names;
    });
}

}  // namespace

Project Project::open(Recipe recipe, Engine engine, const Progress& progress, const Project* earlier) {
    Project project;
    const Task& task = recipe.task;
    if (earlier != nullptr && earlier->modelStamp_ == stampOf(*earlier->model, recipe) &&
        earlier->recipe.task.roles == task.roles && earlier->recipe.task.boxes == task.boxes) {
        project.model = earlier->model;
    } else {
        project.model = loadModel(recipe.data.model, progress);
        if (!task.roles.empty() || !task.classNames.empty() || task.boxes != BoxForm::Auto)
            project.model = withCorrections(*project.model, {task.roles, readClassNames(task.classNames), task.boxes});
    }
    project.modelStamp_ = stampOf(*project.model, recipe);
    project.recipe = std::move(recipe);
    project.engine = std::move(engine);
    return project;
}

SampleOptions Project::withFeeding(SampleOptions options) const {
    options.batch = feeding.batch;
    options.limit = feeding.limit;
    options.dims = feeding.dims;
    options.supplier = code;
    options.python = python;
    return options;
}

void Project::openSamples(const SampleOptions& options, const Progress& progress) {
    adoptSamples(std::make_shared<const Samples>(ql::openSamples(model, withFeeding(options), progress)), options);
}

void Project::resumeSamples(const SampleOptions& options, const Project* earlier, const Progress& progress) {
    SampleOrigin origin{withFeeding(options)};
    // These two only decide what is refused.
    origin.options.mayGuess = false;
    origin.options.mayLackLabels = options.mayLackLabels && !options.labelColumn.empty();
    const SampleOrigin* known = earlier != nullptr && earlier->model == model ? earlier->sampleOrigin_.get() : nullptr;
    if (known != nullptr && known->options == origin.options && !earlier->samples->isGuessed() &&
        known->contents == contentsOf(*earlier->samples, origin.options, progress)) {
        adoptSamples(earlier->samples, options);
        sampleOrigin_ = earlier->sampleOrigin_;
        for (const std::string& warning : known->warnings) progress.warn(warning);
        if (engine.store != earlier->engine.store) return;
        whatIf_ = earlier->whatIf_;
        if (rangesFile.empty() && earlier->rangesFile.empty()) run = earlier->run;
        return;
    }
    openSamples(options, {progress.cancelled, progress.advanced,
                          [&](const std::string& warning) { progress.warn(origin.warnings.emplace_back(warning)); }});
    origin.contents = contentsOf(*samples, origin.options, progress);
    sampleOrigin_ = std::make_shared<const SampleOrigin>(std::move(origin));
}

void Project::adoptSamples(std::shared_ptr<const Samples> opened, const SampleOptions& options) {
    samples = std::move(opened);
    sampleOrigin_ = nullptr;
    // The settings for other kinds of samples stay as they were.
    SampleOptions kept = options;
    Preparation& used = kept.preparation;
    used.preprocessing = samples->preprocessing ? samples->preprocessing : recipe.task.preprocessing;
    used.sound = samples->sound ? samples->sound : recipe.task.sound;
    if (samples->kind != SampleKind::Text) used.text = recipe.task.text;
    if (samples->provenance) used.provenance = samples->provenance;
    recipe.setSamples(kept);
}

void Project::openTestSet(const Progress& progress) {
    testSet =
        recipe.data.testSamples.empty()
            ? nullptr
            : std::make_shared<const Samples>(ql::openSamples(model, withFeeding(recipe.testOptions()), progress));
}

void Project::checkRules(const Progress& progress) const {
    const auto typed = std::span(recipe.rules).last(typedRules.size());
    for (const Rule& rule : unmatchedRules(*model, recipe)) {
        const std::string sentence = formatted("{} '{}' matches no node", nameIn(kRuleKeys, rule.by), rule.pattern);
        require(std::ranges::count(typed, rule) == 0, "--set: {}; `inspect --nodes` lists them", sentence);
        progress.warn(formatted("{}{}the rule for {}", recipeFile, recipeFile.empty() ? "" : ": ", sentence));
    }
}

Samples Project::calibrationSamples() const {
    return run && run->records->samples ? samples->first(run->records->feeds) : *samples;
}

std::map<std::string, int64_t> Project::inputSizes() const {
    std::map<std::string, int64_t> sizes = feeding.dims;
    sizes.insert(recipe.dims.begin(), recipe.dims.end());
    return sizes;
}

}  // namespace ql
