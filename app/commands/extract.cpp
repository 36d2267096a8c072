#include "core/project/extract.h"

#include "app/commands/flags.h"
#include "app/commands/sample_flags.h"
#include "core/project/reports/reports.h"

namespace ql::cli {
namespace {

class Extract : public Command {
public:
    Extract() {
        name = "extract";
        help = "Cut out all between some tensors, as a model with its real inputs as samples";
        options = {{"MODEL", &model_, "The ONNX model, or its folder", true},
                   {"-o,--output", &output_, "The folder for model.onnx, samples/ and outputs/", true},
                   {"--from", &from_, "A tensor that becomes an input (default: the model's inputs); repeatable"},
                   {"--to", &to_, "A tensor that becomes an output (default: the model's outputs); repeatable"},
                   {"--recipe", &recipe_, "Read the samples as this recipe says"}};
        samples_.declare(options, false);
        engine_.declare(options);
    }

    Report run(Workbench& bench, const Progress& progress) override {
        Recipe recipe = bench.recipeIn(recipe_);
        recipe.data.model = model_;
        samples_.applyTo(recipe, progress);
        Project project = bench.open(recipe, engine_.open(bench, progress), progress);
        project.recipeFile = recipe_;
        const auto tensorsOf = [&](const std::vector<std::string>& names) {
            std::vector<TensorId> tensors;
            tensors.reserve(names.size());
            for (const std::string& each : names) tensors.push_back(tensorNamed(*project.model, each));
            return tensors;
        };
        const Excerpt excerpt = Excerpt::between(*project.model, tensorsOf(from_), tensorsOf(to_));
        samples_.open(bench, project, progress, true);
        Report report = reportOf(extract(project, excerpt, output_, progress));
        report.json["model"] = model_.string();
        return report;
    }

private:
    Path model_, output_, recipe_;
    std::vector<std::string> from_, to_;
    SampleFlags samples_;
    EngineFlags engine_;
};

}  // namespace

std::unique_ptr<Command> extractCommand() { return std::make_unique<Extract>(); }

}  // namespace ql::cli
