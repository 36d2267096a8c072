#include "core/project/compare.h"
#include "app/commands/flags.h"
#include "app/commands/runtime_flags.h"
#include "app/commands/sample_flags.h"
#include "core/compare/dump.h"
#include "core/compare/preparation.h"
#include "core/compare/report.h"
#include "core/project/reports/reports.h"
#include "core/samples/npz.h"
#include "core/user_code/user_code.h"

namespace ql::cli {
namespace {

class Compare : public Command {
public:
    Compare() {
        name = "compare";
        help = "Compare two runs, tensor by tensor; the options for precision apply to the second";
        options = {{"A", &first_, "The reference: a model, a recipe that names one, or a capture", true},
                   {"B", &second_,
                    "A model, a recipe, a capture, or the activations that another program wrote, as .npz, .npy, HDF5 "
                    "or Polygraphy's JSON (default: A again)"},
                   {"--other-data", &otherData_, "Samples for the second run, to see drift (default: --data)"},
                   {"--other-device", &otherDevice_, "Where the second run computes (default: --device)"},
                   {"--csv", &printsCsv_, "Print CSV, not a table"},
                   {"--html", &html_, "Also write a report with plots, in one file"},
                   {"--fail-below", &least_, "Exit 1 if the output SQNR is below so many dB"}};
        samples_.declare(options, false);
        recipe_.declare(options);
        engine_.declare(options);
        runtime_.declare(options);
        outputFlags_.declare(options);
    }

    Report run(Workbench& bench, const Progress& progress) override {
        // The workbench's choices are for its own model, but its task is for any.
        if (second_.empty()) recipe_.start = bench.recipe;
        task_ = bench.recipeIn({}).task;
        require(!second_.empty() || recipe_.asksForPrecision() || !otherData_.empty() || !otherDevice_.empty() ||
                    runtime_.isGiven(),
                "name a second file, or give a precision, --other-data, --other-device or --runtime");
        require(std::filesystem::is_directory(first_) || !isDump(first_),
                "{}: a dump goes second, after the model that it is compared with", first_);
        require(otherDevice_.empty() || !runtime_.isGiven(), "--runtime runs on the CPU, so leave out --other-device");
        isWithDump_ = isDump(second_);
        if (second_.empty()) second_ = first_;
        const Engine engine = engine_.open(bench, progress);
        Engine other = otherDevice_.empty() ? engine : engine_.openOn(otherDevice_, progress);
        other.store = engine.store;
        for (const Path& input : {first_, second_, recipe_.file, recipe_.ranges}) refuseOverwriting(html_, input);
        outputFlags_.refuseReplacing(html_, OutputKind::Report);
        if (!html_.empty()) concerning(html_, [&] { StagedOutput{html_}; });
        const Side first = open(bench, nullptr, engine, progress);
        const Side second = open(bench, &first, other, progress);
        const Comparison comparison = compare(first, second, engine, {outputs_}, progress);
        Report report = reportOf(comparison);
        if (!html_.empty()) writeFile(html_, comparisonPage(comparison, first, second, progress));
        failBelow(least_, comparison.score, report);
        if (printsCsv_) report.text = comparisonCsv(comparison);
        return report;
    }

private:
    Recipe recipeOf(bool isSecond, const Progress& progress) const {
        const Path& path = isSecond ? second_ : first_;
        Recipe recipe = recipeAt(path);
        if (recipe.data.model == path) recipe.task = task_;
        if (const Path model = recipe.data.model; isSecond) {
            recipe = recipe_.hasRecipe() ? recipe_.read() : recipe_.over(recipe);
            recipe.data.model = model;
        } else if (!isHdf5(second_) && !isWithDump_) {
            recipe = withPreparationOf(recipeOf(true, progress), recipe);
        }
        recipe.task.userMetric.clear();               // no comparison uses it
        if (isHdf5(path)) recipe.data.model.clear();  // a capture has no side files
        samples_.applyTo(recipe, progress);
        return recipe;
    }

    std::string titleOf(bool isSecond, const Recipe& recipe) const {
        std::string title = fileNameOf(isSecond ? second_ : first_);
        if (isSecond && recipe_.asksForPrecision())
            title += recipe.rules.empty() ? formatted(" in {}", nameOf(recipe.base)) : " in mixed precision";
        if (!otherDevice_.empty()) title += " on " + (isSecond ? otherDevice_ : engine_.device);
        if (!otherData_.empty()) title += formatted(" with {}", isSecond ? otherData_ : samples_.files().samples);
        return title;
    }

    /// Opens the second side if it is given the first.
    Side open(Workbench& bench, const Side* first, const Engine& engine, const Progress& progress) {
        const bool isSecond = first != nullptr;
        const Path& path = isSecond ? second_ : first_;
        const bool asksForRun =
            recipe_.asksForPrecision() || !otherData_.empty() || !otherDevice_.empty() || runtime_.isGiven();
        if (isSecond && isWithDump_) {
            require(!asksForRun, "{}: a dump cannot be run again with another precision, samples, device or runtime",
                    path);
            return {.project = first->project, .dump = path};
        }
        const Recipe recipe = recipeOf(isSecond, progress);
        if (recipe.outputs != "*") outputs_ = recipe.outputs;
        if (isHdf5(path)) {
            require(!isSecond || !asksForRun,
                    "{}: a capture cannot be run again with another precision, samples or device", path);
            return {.project = isSecond ? first->project : Project(), .capture = path};
        }
        const bool followsRun = isSecond && first->plan;
        require(followsRun || !recipe.data.model.empty(), "{}: this recipe names no model", path);
        require(!samples_.files().samples.empty(), "running {} needs --data", path);
        Project project =
            followsRun ? counterpartOf(first->project, recipe, progress) : bench.open(recipe, engine, progress);
        project.engine = engine;
        if (!followsRun) samples_.open(bench, project, progress);
        project.rangesFile = recipe_.ranges;
        if (isSecond) recipe_.describeTo(project);
        project.checkRules(progress);
        if (!html_.empty()) project.checkOutput(html_);
        Side side = Side::of(titleOf(isSecond, recipe), project, progress);
        if (isSecond && runtime_.isGiven()) {
            side.runtime = runtime_.open(recipe.target);
            side.title += formatted(" in {}", ql::titleOf(side.runtime->kind));
        }
        if (!isSecond || otherData_.empty()) return side;
        side.project.code->allow(otherData_);
        side.useSamples(otherData_, progress);
        if (!html_.empty()) side.project.checkOutput(html_);
        return side;
    }

    Path first_, second_, otherData_, html_;
    std::string otherDevice_, outputs_ = "*";
    Task task_;
    bool printsCsv_ = false, isWithDump_ = false;
    double least_ = -HUGE_VAL;
    SampleFlags samples_;
    RecipeFlags recipe_;
    EngineFlags engine_;
    RuntimeFlags runtime_;
    OutputFlags outputFlags_;
};

}  // namespace

std::unique_ptr<Command> compareCommand() { return std::make_unique<Compare>(); }

}  // namespace ql::cli
