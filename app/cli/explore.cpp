
#include "core/analysis/explore.h"

#include "app/cli/model_command.h"
#include "app/cli/terminal.h"
#include "core/analysis/attempts_file.h"
#include "core/analysis/attempts_report.h"
#include "core/analysis/tune.h"
#include "core/quant/recipe/rules.h"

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
    ExploreOptions readOptions(const Job& job) const {
        ExploreOptions chosen{{}, !recipeFlags.choosesMethod(), recipeFlags.recovery.empty(), job.test};
        for (const std::string& precision : splitAtCommas(allowed_))
            chosen.allowed.push_back(parsePrecision(precision));
        if (allowed_.empty() && !recipeFlags.precision.empty()) chosen.allowed = {job.recipe.base};
        if (chosen.allowed.empty()) chosen.allowed = explorablePrecisions(job.recipe);
        require(std::erase(chosen.allowed, Precision::Fp32) == 0 || !chosen.allowed.empty(),
                "allow a precision below fp32");
        for (const Precision precision : chosen.allowed)
            if (const std::string reason = whyUnavailable(*job.model, job.recipe, {}, precision); !reason.empty())
                invalid("{}", reason);
        return chosen;
    }

    void checkOutputs(const Job& job) const {
        outputFlags.refuseReplacing(html_, OutputKind::Report);
        if (!html_.empty()) checkOutput(html_, job);
        if (folder_.empty()) return;
        checkRecipeCanBeSaved(job, std::filesystem::absolute(folder_));
        std::error_code failure;
        std::filesystem::create_directories(folder_, failure);
        require(!failure, "{}: cannot make this folder: {}", folder_, failure.message());
        concerning(folder_, [&] { StagedOutput{Path(folder_) / "recipe.json"}; });
    }

    void work(const Job& job, const Progress& progress, Report& report) override {
        const ExploreOptions chosen = readOptions(job);
        checkOutputs(job);
        const Recipe widest = widestRecipe(job.recipe, {.allowed = chosen.allowed});
        const auto records = recordsFor(job, widest, progress);
        const auto withoutHoldout = job.test ? nullptr : recordsWithoutHoldout(job, widest, progress);
        if (job.samples->isRandom)
            progress.warn("the figures rest on random noise, which says little about real inputs");
        Planner planner(job.model, records, job.engine);
        Planner blind(job.model, withoutHoldout, job.engine);
        WhatIf whatIf(job.model, *job.samples, job.engine);
        const History history =
            explore(whatIf, job.recipe, planner, withoutHoldout ? &blind : nullptr, chosen, {}, progress);

        const std::string& basis = history.attempts.front().basis;
        const std::string grounds = groundsOf(job.recipe, job.samples->count);
        const std::set<int> best = history.bestTradeOffs(basis);
        report.text = table(historyRows(history, basis)) + line("A star marks a best trade-off. " + grounds);
        report.json.update({{"target", nameOf(job.recipe.target)}, {"feeds", job.samples->count}});
        for (int place = 0; const Attempt& attempt : history.attempts) {
            Json entry{{"summary", summaryOf(attempt)}, {"best", best.contains(place++)}};
            entry.update(Json::parse(attemptText(attempt)));
            if (entry["best"] == true && !folder_.empty()) {
                const Path file = Path(folder_) / fileNameFor(attempt.recipe, job.recipe);
                checkOutput(file, job);
                outputFlags.refuseReplacing(file, OutputKind::Recipe);
                saveRecipe(withAbsolutePaths(attempt.recipe.withFilesOf(job.recipe), job), file);
                report.text += line("Wrote " + file.string());
                entry["file"] = file.string();
            }
            report.json["attempts"].push_back(entry);
        }
        if (!html_.empty()) writeFile(html_, historyPage(history, basis, job.model->path, grounds));
    }

    std::string folder_, allowed_, html_;
};

}  // namespace

std::unique_ptr<Command> exploreCommand() { return std::make_unique<Explore>(); }

}  // namespace ql::cli
