#include "app/cli/model_command.h"

namespace ql::cli {

ModelCommand::ModelCommand(const std::string& outputHelp, bool needsData) : needsOutput_(!outputHelp.empty()) {
    options = {{"MODEL", &model_, "The ONNX model", true}};
    if (needsOutput_) options.push_back({"-o,--output", &output, outputHelp, true});
    sampleFlags.declare(options, needsData);
    recipeFlags.declare(options);
    engineFlags_.declare(options);
}

Report ModelCommand::run(const Progress& progress) {
    check();
    const Engine engine = engineFlags_.open(progress);
    Recipe recipe = recipeFlags.read();
    recipe.data.model = model_;
    sampleFlags.applyTo(recipe, progress);
    Project project = Project::open(recipe, engine, progress);
    recipeFlags.describeTo(project);
    sampleFlags.open(project, progress, onlyRuns(recipe));
    project.checkRules(progress);
    Report report = work(project, progress);

    Json json{{"model", model_.string()}, {"output", output.string()}, {"device", engineFlags_.device}};
    if (!needsOutput_) json.erase("output");
    json.update(report.json);
    const WeightStore::Usage usage = engine.store->usage();
    json["weight_store"] = {
        {"entries", usage.entries}, {"bytes", usage.bytes}, {"hits", usage.hits}, {"misses", usage.misses}};
    report.json = std::move(json);
    return report;
}

}  // namespace ql::cli
