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
        const TextFile lines = TextFile::ofLines(path);
        require(lines.size() > 0, "there are no names in it");
        std::vector<std::string> names(lines.size());
        for (size_t i = 0; i < names.size(); ++i) {
            names[i] = trimmed(lines.line(i));
        }
        return names;
    });
}

/// Loads the encoder that goes with the model, if that was opened as a folder which has one.
std::optional<ModelPair> pairWith(const ModelPtr& model, const Path& opened, const Progress& progress) {
    const std::optional<ModelFolder> folder = ModelFolder::at(opened);
    if (!folder || folder->encoder.empty() || !readsEncoder(*model)) return std::nullopt;
    return ModelPair{loadModel(folder->root / folder->encoder, progress), model};
}

/// Each stated role goes to the decoder, unless only the encoder has a tensor of that name.
ModelPair corrected(const ModelPair& models, Corrections stated) {
    Corrections ofEncoder{.isPartOfPair = true};
    stated.isPartOfPair = true;
    for (const TensorId id : models.encoder->inputs())
        if (const std::string& name = (*models.encoder)[id].name;
            std::ranges::count(models.decoder->values, name, &Value::name) == 0)
            ofEncoder.roles.insert(stated.roles.extract(name));
    return {withCorrections(*models.encoder, ofEncoder), withCorrections(*models.decoder, stated)};
}

Key stampOfModels(const Project& project, const Recipe& recipe) {
    if (!project.parts) return stampOf(*project.model, recipe);
    return stampOf(*project.parts->encoder, recipe).with(stampOf(*project.parts->decoder, recipe));
}

}  // namespace

Project Project::open(Recipe recipe, Engine engine, const Progress& progress, const Project* earlier) {
    Project project;
    const Task& task = recipe.task;
    if (earlier != nullptr && earlier->modelStamp_ == stampOfModels(*earlier, recipe) &&
        earlier->recipe.task.roles == task.roles && earlier->recipe.task.boxes == task.boxes &&
        earlier->recipe.task.boxThreshold == task.boxThreshold) {
        project.model = earlier->model;
        project.parts = earlier->parts;
    } else {
        project.model = loadModel(recipe.data.model, progress);
        project.parts = pairWith(project.model, recipe.data.model, progress);
        const Corrections stated{task.roles, readClassNames(task.classNames), task.boxes, task.boxThreshold};
        if (project.parts) {
            project.parts = corrected(*project.parts, stated);
        } else if (!task.roles.empty() || !task.classNames.empty() || task.boxes != BoxForm::Auto ||
                   task.boxThreshold != kUsualBoxThreshold) {
            project.model = withCorrections(*project.model, stated);
        }
    }
    require(project.parts || recipe.data.part == Part::Decoder,
            "{}: only a folder with an encoder and a decoder has parts", recipe.data.model);
    if (project.parts) project.model = (*project.parts)[recipe.data.part];
    project.modelStamp_ = stampOfModels(project, recipe);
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
    adoptSamples(std::make_shared<const Samples>(openSet(withFeeding(options), progress)), options);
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
        otherPart_ = earlier->otherPart_;
        taskMetrics_ = earlier->taskMetrics_;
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
    testSet = recipe.data.testSamples.empty()
                  ? nullptr
                  : std::make_shared<const Samples>(openSet(withFeeding(recipe.testOptions()), progress));
}

std::vector<Rule> Project::unmatchedRules() const {
    std::vector<Rule> unmatched = ql::unmatchedRules(*model, recipe);
    if (!parts || !recipe.otherPart.empty()) return unmatched;
    const std::vector<Rule> inOther = ql::unmatchedRules(*(*parts)[otherThan(recipe.data.part)], recipe);
    std::erase_if(unmatched, [&](const Rule& rule) {
        return rule.by != Rule::By::Node && std::ranges::count(inOther, rule) == 0;
    });
    return unmatched;
}

void Project::checkRules(const Progress& progress) const {
    const auto typed = std::span(recipe.rules).last(typedRules.size());
    for (const Rule& rule : unmatchedRules()) {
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
