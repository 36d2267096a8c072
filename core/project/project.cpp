#include "core/project/project.h"
#include "core/model/onnx_file.h"
#include "core/quant/recipe/rules.h"
#include "core/samples/text_file.h"
#include "core/support/csv.h"

namespace ql {
namespace {

std::shared_ptr<const Samples> openFeeds(const Project& project, SampleOptions options, const Progress& progress) {
    options.batch = project.feeding.batch;
    options.limit = project.feeding.limit;
    options.dims = project.feeding.dims;
    return std::make_shared<const Samples>(openSamples(project.model, options, progress));
}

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

Project Project::open(Recipe recipe, Engine engine, const Progress& progress) {
    Project project;
    project.model = loadModel(recipe.data.model, progress);
    if (const Task& task = recipe.task; !task.roles.empty() || !task.classNames.empty() || task.boxes != BoxForm::Auto)
        project.model = withCorrections(*project.model, {task.roles, readClassNames(task.classNames), task.boxes});
    project.recipe = std::move(recipe);
    project.engine = std::move(engine);
    return project;
}

void Project::openSamples(const SampleOptions& options, const Progress& progress) {
    samples = openFeeds(*this, options, progress);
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
    testSet = recipe.data.testSamples.empty() ? nullptr : openFeeds(*this, recipe.testOptions(), progress);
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
