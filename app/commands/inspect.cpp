#include "app/commands/flags.h"
#include "app/commands/sample_flags.h"
#include "core/project/overviews.h"
#include "core/project/reports/reports.h"
#include "core/project/sizes.h"

namespace ql::cli {
namespace {

class Inspect : public Command {
public:
    Inspect() {
        name = "inspect";
        help = "Describe a model: inputs, outputs, task, sizes, operators, and what runs them";
        options = {{"MODEL", &path_, "The ONNX model", true},
                   {"--nodes", &listsNodes_,
                    "List every node: its shapes, parameters and MACs, and the name and the module that --set matches"},
                   {"--html", &html_,
                    "Also write a page with the distribution of every weight, and with --data of every activation"},
                   {"--recipe", &recipe_, "Describe the task as this recipe says"}};
        samples_.declare(options, false);
        samples_.declareMetric(options);
        outputFlags_.declare(options);
    }

    Report run(Workbench& bench, const Progress& progress) override {
        Recipe recipe = bench.recipeIn(recipe_);
        recipe.data.model = path_;
        samples_.applyTo(recipe, progress);
        Project project = bench.open(recipe, {}, progress);
        samples_.open(bench, project, progress, true);
        const std::vector<TaskSetting> task = project.describeTask(progress);
        project.run = nullptr;
        project.recipeFile = recipe_;
        if (!html_.empty()) project.checkOutput(html_);
        outputFlags_.refuseReplacing(html_, OutputKind::Report);
        if (project.samples && project.feeding.dims.empty()) survey(project, progress);
        if (!html_.empty()) writeFile(html_, overviewPage(OpenModel(project.model), project.records(), progress));
        return reportOf(*project.model, sizesOf(project, progress), task, listsNodes_);
    }

private:
    Path path_, recipe_, html_;
    OutputFlags outputFlags_;
    SampleFlags samples_;
    bool listsNodes_ = false;
};

}  // namespace

std::unique_ptr<Command> inspectCommand() { return std::make_unique<Inspect>(); }

}  // namespace ql::cli
