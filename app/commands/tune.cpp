

#include "app/commands/model_command.h"
#include "app/commands/runtime_flags.h"
#include "core/support/numbers.h"

namespace ql::cli {
namespace {

class Tune : public ModelCommand {
public:
    Tune() : ModelCommand("The recipe to write", false) {
        name = "tune";
        help = "Find the cheapest recipe that is good enough; nodes chosen with --set or --recipe stay as they are";
        outputFlags.declare(options);
        sampleFlags.declareTestSet(options);
        options.insert(
            options.end(),
            {{"--min-sqnr", &limits_.at(0), "The least output SQNR, in dB"},
             {"--min-agreement", &limits_.at(1), "The least share of top-1 classes that agree with FP32's, in percent"},
             {"--max-drop", &limits_.at(2),
              "The most that may be lost: points of accuracy, which needs labels; of a detector's mAP or box "
              "agreement; or of your own --metric"},
             {"--max-kl", &limits_.at(3), "The most KL divergence of the logits from FP32's, in nats"},
             {"--max-mb", &limits_.at(4),
              "The most megabytes that the export may take; the best recipe that fits is found"},
             {"--allow", &allowed_,
              "The precisions to choose from, with commas (default: --precision or int8, and fp32; for --max-mb, w4, "
              "w8 and fp32)"},
             {"--cost", &cost_, "What to minimise: time (estimated; default), size, or measured (time in --runtime)"}});
        runtime_.declare(options);
    }

private:
    TuneOptions readOptions(Precision base) const {
        require(std::ranges::count(limits_, -HUGE_VAL) + 1 == limits_.size(),
                "give one of --min-sqnr, --min-agreement, --max-drop, --max-kl and --max-mb");
        const auto given = std::ranges::find_if(limits_, [](double limit) { return limit != -HUGE_VAL; });
        TuneOptions chosen{{static_cast<Goal::Kind>(given - limits_.begin()), *given},
                           {base == Precision::Fp32 ? Precision::Int8 : base, Precision::Fp32},
                           parseChoice<Cost>(cost_, kCostNames, "cost"),
                           !recipeFlags.has("--recovery")};
        const Goal::Kind kind = chosen.goal.kind;
        const bool isPercentage =
            kind == Goal::Kind::Agreement || (kind == Goal::Kind::Drop && !sampleFlags.namesUserMetric());
        require(std::isfinite(*given) && (!isPercentage || (*given >= 0 && *given <= 100)),
                "the goal must be a number, and a percentage from 0 to 100");
        require(kind < Goal::Kind::Divergence || *given > 0, "the goal must be above 0");
        require(chosen.cost == Cost::Measured || !runtime_.isGiven(), "a runtime or its library needs --cost measured");
        require(chosen.cost != Cost::Measured || kind != Goal::Kind::Size,
                "--max-mb searches by size, and cannot take --cost measured");
        if (kind == Goal::Kind::Size && base == Precision::Fp32)
            chosen.allowed = {Precision::W4, Precision::W8, Precision::Fp32};
        if (base == Precision::W4) chosen.allowed.push_back(Precision::W8);
        if (!allowed_.empty()) chosen.allowed.clear();
        for (const std::string& precision : splitAtCommas(allowed_))
            chosen.allowed.push_back(parsePrecision(precision));
        return chosen;
    }

    void check() const override { readOptions(Precision::Fp32); }

    std::optional<Recipe> startOn(const Workbench& bench) const override { return bench.chosen; }
    void leave(const Recipe& recipe, Workbench& bench) const override { bench.recipe = recipe; }

    Report work(Project& project, const Progress& progress) override {
        TuneOptions chosen = readOptions(project.recipe.base);
        if (chosen.cost == Cost::Measured) chosen.runtime = runtime_.open(project.recipe.target);
        if (!output.empty()) {
            project.checkOutput(output);
            outputFlags.refuseReplacing(output, OutputKind::Recipe);
            project.checkRecipeCanBeSaved(std::filesystem::absolute(output).parent_path());
        }
        const Tuned tuned = project.adopt(project.tune(chosen, {}, progress), progress);
        if (!output.empty()) project.saveRecipe(output);
        return reportOf(tuned, output);
    }

    std::array<double, 5> limits_{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};  // by the goal's kind
    std::string allowed_, cost_ = "time";
    RuntimeFlags runtime_;
};

}  // namespace

std::unique_ptr<Command> tuneCommand() { return std::make_unique<Tune>(); }

}  // namespace ql::cli
