#include "app/commands/flags.h"
#include "app/commands/runtime_flags.h"
#include "app/commands/sample_flags.h"
#include "core/analysis/evaluation_html.h"
#include "core/project/reports/reports.h"

namespace ql::cli {
namespace {

class Verify : public Command {
public:
    Verify() {
        name = "verify";
        help =
            "Run an export in ONNX Runtime or OpenVINO: its accuracy, size, speed, integer kernels and layers' times";
        options = {{"MODEL", &model_, "The source model, or its folder", true},
                   {"EXPORT", &export_, "Its export, or the exported folder", true},
                   {"--recipe", &recipe_, "The export's recipe: for how samples are read, the runtime, and the report"},
                   {"--html", &html_, "Also write a report for a reviewer, in one file"},
                   {"--layers", &listsLayers_, "List every layer's time, not only the slowest"},
                   {"--fail-below", &least_, "Exit 1 if the output SQNR in the runtime is below so many dB"}};
        runtime_.declare(options);
        samples_.declare(options, false);
        samples_.declareTestSet(options);
        outputFlags_.declare(options);
        engine_.declare(options);
    }

    Report run(Workbench& bench, const Progress& progress) override {
        require(!samples_.files().samples.empty() || !samples_.files().testSamples.empty(),
                "--data is required, or --test-data");
        const Engine engine = engine_.open(bench, progress);
        Recipe recipe = bench.recipeIn(recipe_);
        const RuntimeChoice runtime = runtime_.open(recipe.target);
        recipe.data.model = model_;
        samples_.applyTo(recipe, progress);
        Project project = bench.open(recipe, engine, progress);
        project.recipeFile = recipe_;
        samples_.open(bench, project, progress);
        if (!html_.empty()) {
            project.checkOutput(html_);
            Project::open({.data = {.model = export_}}, {}, {}).checkOutput(html_);
            outputFlags_.refuseReplacing(html_, OutputKind::Report);
        }
        const Verification result = project.verify(export_, runtime, progress);
        if (!html_.empty())
            writeFile(html_,
                      verificationPage(result, export_, recipe_.empty() && !bench.recipe ? nullptr : &project.recipe));
        Report report = reportOf(result, export_, listsLayers_);
        report.json["model"] = model_.string();
        failBelow(least_, result.deployed, report);
        return report;
    }

private:
    Path model_, export_, recipe_, html_;
    double least_ = -HUGE_VAL;
    bool listsLayers_ = false;
    RuntimeFlags runtime_{true};
    SampleFlags samples_;
    EngineFlags engine_;
    OutputFlags outputFlags_;
};

}  // namespace

std::unique_ptr<Command> verifyCommand() { return std::make_unique<Verify>(); }

}  // namespace ql::cli
