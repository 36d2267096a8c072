#include "core/analysis/tune.h"

#include "app/cli/model_command.h"
#include "app/cli/reports.h"
#include "app/cli/terminal.h"
#include "core/model/labels.h"
#include "core/support/choices.h"

namespace ql::cli {
namespace {

std::string percentText(double share) { return fixedText(100 * share, 1) + "%"; }

Json trialJson(const Trial& trial) {
    Json json{{"cost", trial.cost}, {"mac_share", trial.share}, {"raised", trial.raised.size()}};
    json.update(scoreJson(trial.score));
    return json;
}

void reportTuning(const Tuning& tuning, const Trial& best, const Model& model, Report& report) {
    const auto labels = nodeLabels(model);
    std::vector<std::string> raised;
    raised.reserve(best.raised.size());
    for (const NodeId id : best.raised) raised.push_back(labels[id]);
    report.json.update({{"met", tuning.isMet},
                        {"trials", tuning.trials},
                        {"repeated", tuning.wasRepeated},
                        {"search", trialJson(best)},
                        {"raised", raised}});
    for (const Trial& trial : tuning.frontier) report.json["frontier"].push_back(trialJson(trial));
    std::vector<std::vector<std::string>> rows{{"in the search", scoreSentence(best.score)}};
    if (tuning.unseen) {
        report.json["unseen"] = scoreJson(*tuning.unseen);
        rows.push_back(
            {"kept from it",
             scoreSentence(*tuning.unseen) +
                 (tuning.wasRepeated ? "; that was for a first recipe, so the search went on with all feeds" : "")});
    }
    if (tuning.plainShare) report.json["one_by_one_mac_share"] = *tuning.plainShare;
    rows.insert(
        rows.end(),
        {{"raised", raised.empty() ? "nothing" : joinText(raised)},
         {"ranges",
          text(nameOf(best.recipe.calibration.method),
               best.recipe.ranges.empty() ? "" : text(", and ", best.recipe.ranges.size(), " of the recipe's own"))},
         {text("MACs in ", nameOf(best.recipe.base)),
          percentText(best.share) +
              (tuning.plainShare ? text("; raising nodes one by one keeps ", percentText(*tuning.plainShare)) : "")},
         {tuning.options.cost == Cost::Time ? "estimated time" : "weights' size",
          percentText(best.cost) + " of FP32's"}});
    report.text += text(tuning.isMet ? "The goal is met" : "The goal cannot be met; this is the nearest", ", after ",
                        countText(tuning.trials, "trial"), "\n", table(rows));
}

class Tune : public ModelCommand {
public:
    Tune() : ModelCommand("The recipe to write", true) {
        name = "tune";
        help = "Find the cheapest recipe that is good enough; nodes chosen with --set or --recipe stay as they are";
        options.insert(
            options.end(),
            {{"--min-sqnr", &limits_.at(0), "The least output SQNR, in dB"},
             {"--min-agreement", &limits_.at(1), "The least share of top-1 classes that agree with FP32's, in percent"},
             {"--max-drop", &limits_.at(2), "The most accuracy that may be lost, in points; needs labels"},
             {"--allow", &allowed_,
              "The precisions to choose from, with commas (default: --precision or int8, and fp32)"},
             {"--cost", &cost_, "What to minimise: time (estimated; default) or size"}});
    }

private:
    TuneOptions readOptions(Precision base) const {
        require(std::ranges::count(limits_, -HUGE_VAL) == 2, "give one of --min-sqnr, --min-agreement and --max-drop");
        const auto given = std::ranges::find_if(limits_, [](double limit) { return limit != -HUGE_VAL; });
        TuneOptions chosen{{static_cast<Goal::Kind>(given - limits_.begin()), *given},
                           {base == Precision::Fp32 ? Precision::Int8 : base, Precision::Fp32},
                           parseChoice<Cost>(cost_, kCostNames, "cost")};
        require(std::isfinite(*given) && (chosen.goal.kind == Goal::Kind::Sqnr || (*given >= 0 && *given <= 100)),
                "the goal must be a number, and a percentage from 0 to 100");
        if (!allowed_.empty()) chosen.allowed.clear();
        for (const std::string& precision : splitAtCommas(allowed_))
            chosen.allowed.push_back(parsePrecision(precision));
        return chosen;
    }

    void check() const override { readOptions(Precision::Fp32); }

    void work(const Job& job, const Progress& progress, Report& report) override {
        const TuneOptions chosen = readOptions(job.recipe.base);
        require(chosen.goal.kind != Goal::Kind::Drop || job.samples->labelsOf, "--max-drop needs --labels");
        Recipe needs = job.recipe;
        for (const Precision precision : chosen.allowed) needs.rules.push_back({Rule::By::Name, "*", precision});
        const auto records = recordsFor(job, needs, progress);
        WhatIf whatIf(job.model, *job.samples, job.engine);
        const Tuning tuning = tune(whatIf, job.recipe, records.get(), chosen, {}, progress);
        if (!tuning.best) return;

        Recipe recipe = tuning.best->recipe;
        const auto absolute = [](const std::string& path) {
            return std::filesystem::exists(path) ? std::filesystem::absolute(path).string() : path;
        };
        recipe.model = absolute(job.model->path);
        recipe.samples = absolute(sampleFlags.data);
        recipe.labels = absolute(recipe.labels);
        reportDecisions(lower(job.model, recipe, records.get(), job.engine), records.get(), progress, report);
        report.text.clear();
        reportTuning(tuning, *tuning.best, *job.model, report);
        if (chosen.cost == Cost::Time && tuning.best->cost > 1)
            progress.warn(
                "its conversions are estimated to make this recipe slower than FP32; `verify` measures an export");
        saveRecipe(recipe, job.output);
        report.text += text("Wrote ", job.output.string(), "\n");
        report.status = tuning.isMet ? 0 : 1;
    }

    std::array<double, 3> limits_{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL};  // by the goal's kind
    std::string allowed_, cost_ = "time";
};

}  // namespace

std::unique_ptr<Command> tuneCommand() { return std::make_unique<Tune>(); }

}  // namespace ql::cli
