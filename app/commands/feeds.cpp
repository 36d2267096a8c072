#include "app/commands/sample_flags.h"
#include "core/project/reports/reports.h"

namespace ql::cli {
namespace {

class WriteFeeds : public Command {
public:
    WriteFeeds() {
        name = "feeds";
        help = "Write the samples as the model gets them, for checking and for other tools";
        options = {{"MODEL", &model_, "The ONNX model", true},
                   {"-o,--output", &output_, "The folder: 0000.npz, …, one for each feed, by input name", true},
                   {"--recipe", &recipe_, "Read the samples as this recipe says"}};
        samples_.declare(options, true);
    }

    Report run(Workbench& bench, const Progress& progress) override {
        Recipe recipe = bench.recipeIn(recipe_);
        recipe.data.model = model_;
        samples_.applyTo(recipe, progress);
        Project project = bench.open(recipe, {}, progress);
        samples_.open(bench, project, progress, true);
        Report report = reportOf(project.writeFeeds(output_, progress));
        report.json.update({{"model", model_.string()}, {"output", output_.string()}});
        return report;
    }

private:
    Path model_, output_, recipe_;
    SampleFlags samples_;
};

}  // namespace

std::unique_ptr<Command> feedsCommand() { return std::make_unique<WriteFeeds>(); }

}  // namespace ql::cli
