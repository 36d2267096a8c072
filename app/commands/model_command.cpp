#include "app/commands/model_command.h"

namespace ql::cli {

ModelCommand::ModelCommand(const std::string& outputHelp, bool needsData) : needsOutput_(!outputHelp.empty()) {
    options = {{"MODEL", &model_, "The ONNX model, or its folder", true}};
    if (needsOutput_) options.push_back({"-o,--output", &output, outputHelp, true});
    sampleFlags.declare(options, needsData);
    recipeFlags.declare(options);
    engineFlags_.declare(options);
}

Report ModelCommand::run(Workbench& bench, const Progress& progress) {
    recipeFlags.start = startOn(bench);
    check();
    const Engine engine = engineFlags_.open(bench, progress);
    const Recipe given = recipeFlags.over(sampleFlags.forChosenPart(recipeFlags.base()));
    Recipe recipe = given;
    recipe.data.model = model_;
    sampleFlags.applyTo(recipe, progress);
    Project opened = bench.open(recipe, engine, progress);
    recipeFlags.describeTo(opened);
    sampleFlags.open(bench, opened, progress, onlyRuns(recipe));
    opened.checkRules(progress);
    // The work is done on the workbench's own copy, so that its calibration outlasts a failure.
    Project& project = bench.last.emplace(std::move(opened));
    Report report = work(project, progress);
    leave(project.recipe.withFilesOf(given), bench);

    Json json{{"model", model_.string()}, {"output", output.string()}, {"device", engineFlags_.device}};
    if (!needsOutput_ || output.empty()) json.erase("output");
    json.update(report.json);
    const WeightStore::Usage usage = engine.store->usage();
    json["weight_store"] = {
        {"entries", usage.entries}, {"bytes", usage.bytes}, {"hits", usage.hits}, {"misses", usage.misses}};
    report.json = std::move(json);
    return report;
}

}  // namespace ql::cli
