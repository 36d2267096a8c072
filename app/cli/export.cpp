
#include "app/cli/model_command.h"
#include "app/cli/reports.h"
#include "core/analysis/checked_export.h"
#include "core/deploy/range_files.h"

namespace ql::cli {
namespace {

class Export : public ModelCommand {
public:
    Export() : ModelCommand("The ONNX file to write", false) {
        name = "export";
        help = "Write the model with the chosen precisions";
        outputFlags.declare(options);
        sampleFlags.declareTestSet(options);
        options.insert(
            options.end(),
            {{"--measure", &measure_,
              "Score the result on all of --data, and by the task's metric, not only on a few feeds"},
             {"--ranges-json", &rangesPath_, "Also write every activation's range, scale and zero point"},
             {"--calibration-cache", &cachePath_, "Also write TensorRT's calibration cache for the FP32 model"}});
    }

private:
    bool writesRanges() const { return !rangesPath_.empty() || !cachePath_.empty(); }

    void check() const override {
        const bool hasData = !sampleFlags.data.empty();
        require(recipeFlags.asksForPrecision() || !recipeFlags.read().stripPrefix.empty(),
                "say what to export with --precision, --set or --recipe");
        require(hasData || !measure_ || !sampleFlags.testData.empty(), "--measure needs --data");
        require(hasData || !recipeFlags.ranges.empty() || !writesRanges(), "writing ranges needs --data or --ranges");
    }

    static void measure(const Job& job, const Plan& plan, const Progress& progress, Report& report) {
        const auto [score, evaluation] =
            evaluate(plan, {*job.samples, job.recipe.outputs, job.recipe.measure}, job.engine, progress);
        report.json.update(scoreJson(score));
        report.text += formatted("Against FP32: {} of --data\n", scoreSentence(score));
        if (!job.test) reportEvaluation(evaluation, "recipe", report);
    }

    static void reportCheck(const CheckedExport& checked, Report& report) {
        if (checked.score && !report.json.contains("feeds")) {  // --measure has the score on all of them
            report.json.update(scoreJson(*checked.score));
            report.text += formatted("Against FP32: {} that it was calibrated on\n", scoreSentence(*checked.score));
        }
        report.json["ran_in"] = checked.runtime.empty() ? Json() : Json(checked.runtime);
        if (!checked.runtime.empty()) report.text += formatted("The file runs in {}\n", checked.runtime);
        for (const Problem& problem : checked.problems) reportFinding(problem.kind, problem.sentence, report);
    }

    void work(const Job& job, const Progress& progress, Report& report) override {
        std::set<Path> outputs{std::filesystem::weakly_canonical(std::filesystem::absolute(job.output))};
        for (const std::string& path : {rangesPath_, cachePath_}) {
            if (path.empty()) continue;
            checkOutput(path, job);
            require(outputs.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path))).second,
                    "{}: two outputs have this name", path);
        }
        outputFlags.refuseReplacingWithExport(job.output, *job.model);
        outputFlags.refuseReplacing(rangesPath_, OutputKind::Ranges);
        outputFlags.refuseReplacing(cachePath_, OutputKind::CalibrationCache);
        const auto records = recordsFor(job, job.recipe, progress, writesRanges());
        Planner planner(job.model, records, job.engine);
        const Plan plan = quantizeAndReport(job, planner, progress, report);
        reportFindings(plan, records.get(), report);
        if (measure_ && job.samples) measure(job, plan, progress, report);
        if (job.test) testAndReport(job, plan, progress, report);
        const std::string cache = cachePath_.empty() ? "" : tensorRtCache(plan, planner);
        if (!cachePath_.empty() && !plan.toSource.empty())
            progress.warn(
                "the calibration cache is for the FP32 model, so it has one range for each tensor that the export "
                "smooths");
        const CheckedExport checked = exportAndCheck(
            plan, job.output, planner, {job.samples.get(), recipeFlags.ranges, sampleFlags.dims()}, progress);
        reportCheck(checked, report);
        if (!rangesPath_.empty()) writeFile(rangesPath_, rangesJson(plan, *records));
        if (!cachePath_.empty()) writeFile(cachePath_, cache);
        report.json.update({{"bytes", checked.bytes},
                            {"opset", plan.model.opset()},
                            {"target", nameOf(job.recipe.target)},
                            {"renamed", plan.renamed}});
        if (!job.recipe.stripPrefix.empty())
            report.text += formatted("Stripped a prefix from {}\n", countText(plan.renamed, "weight"));
        report.text += formatted("Wrote {} ({}, opset {})\n", job.output, byteText(checked.bytes), plan.model.opset());
        if (checked.isFit) return;
        report.status = 1;
        report.text += "It is not fit to deploy; the findings above say why.\n";
    }

    bool measure_ = false;
    std::string rangesPath_, cachePath_;
};

}  // namespace

std::unique_ptr<Command> exportCommand() { return std::make_unique<Export>(); }

}  // namespace ql::cli
