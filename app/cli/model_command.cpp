#include "app/cli/model_command.h"

#include "app/cli/reports.h"
#include "core/capture/made_up_samples.h"
#include "core/model/onnx_file.h"
#include "core/quant/emit/export.h"

namespace ql::cli {
namespace {

void refuseIdleRecipe(const Plan& plan) {
    if (!plan.recipe.quantizesAnything() || plan.changesAnything()) return;
    std::set<std::string> reasons;
    for (const Decision& decision : plan.decisions)
        if (decision.asked != Precision::Fp32 && reasons.size() < 5) reasons.insert(decision.note);
    fail(ErrorKind::Unmet, "no node was quantized{}{}",
         reasons.empty() ? "" : "; of each that was asked for, one of these holds:\n  ",
         joinText({reasons.begin(), reasons.end()}, "\n  "));
}

}  // namespace

ModelCommand::ModelCommand(const std::string& outputHelp, bool needsData) : needsOutput_(!outputHelp.empty()) {
    options = {{"MODEL", &model_, "The ONNX model", true}};
    if (needsOutput_) options.push_back({"-o,--output", &output_, outputHelp, true});
    sampleFlags.declare(options, needsData);
    recipeFlags.declare(options);
    engineFlags_.declare(options);
}

void ModelCommand::checkOutput(const Path& output, const Job& job) const {
    refuseOverwritingModel(output, *job.model);
    for (const std::string& input :
         {recipeFlags.file, recipeFlags.ranges, job.recipe.text.tokenizer, sampleFlags.preprocessor})
        refuseOverwriting(output, input);
    if (job.samples) job.samples->refuseOverwritingWith(output);
    if (job.test) job.test->samples.refuseOverwritingWith(output);
    concerning(output, [&] { StagedOutput{output, outputType}; });
}

std::shared_ptr<const Records> ModelCommand::recordsFor(const Job& job, const Recipe& recipe, const Progress& progress,
                                                        bool ofEveryTensor) const {
    if (!job.samples && recipeFlags.ranges.empty() && recipe.quantizesAnything() && !recipe.mentions(hasStaticRanges))
        return calibrateWithoutSamples(job.model, recipe, sampleFlags.dims(), job.engine, progress);
    return recipeFlags.records(job.model, recipe, job.samples.get(), job.engine, progress, ofEveryTensor);
}

std::shared_ptr<const Records> ModelCommand::recordsWithoutHoldout(const Job& job, const Recipe& recipe,
                                                                   const Progress& progress) const {
    if (!recipeFlags.ranges.empty() || job.samples->count < kEnoughToHoldOut) return nullptr;
    const Samples others = job.samples->withoutHoldout();
    return recipeFlags.records(job.model, recipe, &others, job.engine, progress);
}

Recipe ModelCommand::withAbsolutePaths(Recipe recipe, const Job& job) {
    recipe.model = job.model->path;
    for (const auto& [key, path] : recipe.paths())
        if (std::filesystem::exists(*path)) *path = std::filesystem::absolute(*path).string();
    return recipe;
}

void ModelCommand::checkRecipeCanBeSaved(const Job& job, const Path& folder) {
    recipeText(withAbsolutePaths(job.recipe, job), folder);
}

Plan ModelCommand::quantizeAndReport(const Job& job, Planner& planner, const Progress& progress, Report& report) const {
    Plan plan = planner.plan(job.recipe, progress);
    refuseIdleRecipe(plan);
    recipeFlags.warnOfIdleRules(plan, planner, progress);
    reportDecisions(plan, planner.records(), progress, report);
    return plan;
}

Score ModelCommand::testAndReport(const Job& job, const Plan& plan, const Progress& progress, Report& report) {
    const auto [score, evaluation] = evaluate(plan, *job.test, job.engine, progress);
    report.json["test"] = scoreJson(score);
    reportEvaluation(evaluation, "recipe", report);
    return score;
}

Report ModelCommand::run(const Progress& progress) {
    check();
    Job job{engineFlags_.open(progress), recipeFlags.read(), loadModel(model_, progress), {}, output_};
    sampleFlags.applyTo(job.recipe, job.model->path, progress);
    if (!sampleFlags.data.empty())
        job.samples =
            std::make_shared<const Samples>(sampleFlags.open(job.model, job.recipe, progress, onlyRuns(job.recipe)));
    if (!sampleFlags.testData.empty())
        job.test = sampleFlags.judging(job.model, job.recipe, job.samples.get(), progress);
    Report report{.json = {{"model", model_}, {"output", output_}, {"device", engineFlags_.device}}};
    if (needsOutput_) {
        checkOutput(output_, job);
    } else {
        report.json.erase("output");
    }
    recipeFlags.checkRules(*job.model, job.recipe, progress);
    work(job, progress, report);
    const WeightStore::Usage usage = job.engine.store->usage();
    report.json["weight_store"] = {
        {"entries", usage.entries}, {"bytes", usage.bytes}, {"hits", usage.hits}, {"misses", usage.misses}};
    return report;
}

}  // namespace ql::cli
