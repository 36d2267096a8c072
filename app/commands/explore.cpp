

#include "app/commands/model_command.h"
#include "core/analysis/attempts_report.h"
#include "core/support/numbers.h"

namespace ql::cli {
namespace {

/// `int8-minmax-3-in-fp32.json`: the name says what it is, so files of an earlier run cannot be mistaken for it.
std::string fileNameFor(const Recipe& recipe, const Recipe& pinned) {
    const size_t excluded = recipe.rules.size() - pinned.rules.size();
    return formatted(
        "{}{}{}{}.json", nameOf(recipe.base),
        recipe.calibration != pinned.calibration ? formatted("-{}", nameOf(recipe.calibration.method)) : "",
        recipe.recovery != pinned.recovery ? formatted("-recovery-{}", nameOf(recipe.recovery)) : "",
        excluded > 0 ? formatted("-{}-in-{}", excluded, nameOf(recipe.rules.front().format.precision)) : "");
}

class Explore : public ModelCommand {
public:
    Explore() : ModelCommand("", true) {
        name = "explore";
        help = "Try the precisions, range methods and recovery that the target allows, and mark the best trade-offs";
        outputFlags.declare(options);
        sampleFlags.declareTestSet(options);
        options.insert(options.end(),
                       {{"-o,--output", &folder_, "A folder that gets a recipe for each best trade-off"},
                        {"--allow", &allowed_,
                         "The precisions to try, with commas (default: --precision, or all that the target runs)"},
                        {"--html", &html_, "Also write a report with plots, in one file"}});
    }

private:
    ExploreOptions readOptions(const Recipe& recipe) const {
        ExploreOptions chosen{
            {}, !recipeFlags.has("--method") && !recipeFlags.has("--percentile"), !recipeFlags.has("--recovery")};
        for (const std::string& precision : splitAtCommas(allowed_))
            chosen.allowed.push_back(parsePrecision(precision));
        if (allowed_.empty() && recipeFlags.has("--precision")) chosen.allowed = {recipe.base};
        return chosen;
    }

    void checkOutputs(const Project& project) const {
        outputFlags.refuseReplacing(html_, OutputKind::Report);
        if (!html_.empty()) project.checkOutput(html_);
        if (folder_.empty()) return;
        project.checkRecipeCanBeSaved(std::filesystem::absolute(folder_));
        std::error_code failure;
        std::filesystem::create_directories(folder_, failure);
        require(!failure, "{}: cannot make this folder: {}", folder_, failure.message());
        concerning(folder_, [&] { StagedOutput{folder_ / "recipe.json"}; });
    }

    std::optional<Recipe> startOn(const Workbench& bench) const override { return bench.chosen; }

    Report work(Project& project, const Progress& progress) override {
        const ExploreOptions chosen = readOptions(project.recipe);
        checkOutputs(project);
        const History history = project.explore(chosen, {}, progress);
        const std::string& basis = history.attempts.front().basis;
        std::map<int, Path> files;
        for (const int place : folder_.empty() ? std::set<int>() : history.bestTradeOffs(basis)) {
            Project best = project;
            best.recipe = history.attempts[place].recipe.withFilesOf(project.recipe);
            const Path& file = files[place] = folder_ / fileNameFor(best.recipe, project.recipe);
            outputFlags.refuseReplacing(file, OutputKind::Recipe);
            best.saveRecipe(file);
        }
        if (!html_.empty())
            writeFile(html_, historyPage(history, basis, project.model->path,
                                         describeEvidence(project.recipe, project.samples->count)));
        return reportOf(history, project, files);
    }

    Path folder_, html_;
    std::string allowed_;
};

}  // namespace

std::unique_ptr<Command> exploreCommand() { return std::make_unique<Explore>(); }

}  // namespace ql::cli
