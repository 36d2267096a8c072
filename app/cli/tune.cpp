
#include "core/analysis/tune.h"

#include "app/cli/model_command.h"
#include "app/cli/reports.h"
#include "app/cli/runtime_flags.h"
#include "app/cli/terminal.h"
#include "core/model/labels.h"
#include "core/support/choices.h"

namespace ql::cli {
namespace {

constexpr std::array<std::string_view, kCostNames.size()> kCostTitles{"estimated time", "weights' size",
                                                                      "its layers' time"};

Json trialJson(const Trial& trial) {
    Json json{{"cost", trial.cost}, {"mac_share", trial.share}, {"raised", trial.excluded.size()}};
    if (trial.bytes > 0) json["bytes"] = trial.bytes;
    json.update(scoreJson(trial.score));
    return json;
}

Json boundJson(const Confirmation& confirmation) {
    return confirmation.bound ? numberJson(*confirmation.bound) : Json();
}

void reportRangeChanges(const Tuning& tuning, const Trial& best, std::vector<std::vector<std::string>>& rows,
                        Report& report) {
    const std::string_view method = nameOf(best.recipe.calibration.method);
    report.json.update({{"method", method}, {"changed_ranges", Json::array()}});
    rows.push_back(
        {"ranges", formatted("{}{}", method,
                             tuning.methodBefore ? formatted(", in place of {}", nameOf(*tuning.methodBefore)) : "")});
    rows.push_back(
        {"recovery",
         formatted("{}{}", nameOf(best.recipe.recovery),
                   tuning.recoveryBefore ? formatted(", in place of {}", nameOf(*tuning.recoveryBefore)) : "")});
    for (const auto& [tensor, before, after] : tuning.ranges) {
        report.json["changed_ranges"].push_back({{"name", tensor},
                                                 {"low", after.low},
                                                 {"high", after.high},
                                                 {"calibrated_low", before.low},
                                                 {"calibrated_high", before.high}});
        rows.push_back({"changed range", formatted("{}: {:g} to {:g}, in place of {:g} to {:g}", tensor, after.low,
                                                   after.high, before.low, before.high)});
    }
}

void reportTuning(const Tuning& tuning, const Trial& best, const Model& model, Report& report) {
    const auto labels = nodeLabels(model);
    std::vector<std::string> excluded;
    excluded.reserve(best.excluded.size());
    for (const NodeId id : best.excluded) excluded.push_back(labels[id]);
    report.json.update({{"met", tuning.verdict == Verdict::Met},
                        {"verdict", nameIn(kVerdictNames, tuning.verdict)},
                        {"trials", tuning.trials},
                        {"repeated", tuning.wasRepeated},
                        {"search", trialJson(best)},
                        {"raised", excluded}});
    for (const Trial& trial : tuning.frontier) report.json["frontier"].push_back(trialJson(trial));
    std::vector<std::vector<std::string>> rows{{"in the search", scoreSentence(best.score)}};
    if (tuning.heldOut) {
        report.json["unseen"] = scoreJson(tuning.heldOut->score);
        if (tuning.options.goal.kind != Goal::Kind::Size) report.json["unseen"]["bound"] = boundJson(*tuning.heldOut);
        rows.push_back({"held out", scoreSentence(tuning.heldOut->score) +
                                        (tuning.wasRepeated ? "; an earlier recipe missed the goal on them" : "")});
    }
    if (tuning.plainShare) report.json["one_by_one_mac_share"] = *tuning.plainShare;
    rows.insert(rows.end(),
                {{"kept in higher precision", excluded.empty() ? "nothing" : joinText(excluded)},
                 {formatted("MACs in {}", nameOf(best.recipe.base)),
                  percentText(best.share) + (tuning.plainShare ? formatted("; excluding nodes one by one keeps {}",
                                                                           percentText(*tuning.plainShare))
                                                               : "")},
                 {std::string(nameIn(kCostTitles, tuning.options.cost)), percentText(best.cost) + " of FP32's"}});
    reportRangeChanges(tuning, best, rows, report);
    report.text += formatted("{} ({})\n{}", tuning.verdictSentence(), countText(tuning.trials, "trial"), table(rows));
}

void reportSpeed(const Tuning& tuning, const Model& model, Report& report) {
    const auto labels = nodeLabels(model);
    std::vector<std::string> slower;
    slower.reserve(tuning.slower.size());
    for (const NodeId id : tuning.slower) slower.push_back(labels[id]);
    Json& json = report.json["measured"] = {{"runtime", nameOf(tuning.options.runtime.kind)},
                                            {"faster", tuning.race && tuning.race->isFaster()},
                                            {"slower_layers", slower}};
    if (tuning.race)
        json.update(
            {{"ms_per_feed", tuning.race->milliseconds}, {"source_ms_per_feed", tuning.race->sourceMilliseconds}});
    if (!slower.empty()) report.text += line("Slower when quantized: " + someOf(slower));
    report.text += tuning.speedSentence() + ".\n";
}

class Tune : public ModelCommand {
public:
    Tune() : ModelCommand("The recipe to write", true) {
        name = "tune";
        help = "Find the cheapest recipe that is good enough; nodes chosen with --set or --recipe stay as they are";
        outputFlags.declare(options);
        sampleFlags.declareTestSet(options);
        options.insert(
            options.end(),
            {{"--min-sqnr", &limits_.at(0), "The least output SQNR, in dB"},
             {"--min-agreement", &limits_.at(1), "The least share of top-1 classes that agree with FP32's, in percent"},
             {"--max-drop", &limits_.at(2), "The most accuracy that may be lost, in points; needs labels"},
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
                           recipeFlags.recovery.empty()};
        const Goal::Kind kind = chosen.goal.kind;
        require(std::isfinite(*given) &&
                    ((kind != Goal::Kind::Agreement && kind != Goal::Kind::Drop) || (*given >= 0 && *given <= 100)),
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

    void work(const Job& job, const Progress& progress, Report& report) override {
        TuneOptions chosen = readOptions(job.recipe.base);
        if (chosen.cost == Cost::Measured) chosen.runtime = runtime_.open(job.recipe.target);
        chosen.test = job.test;
        require(chosen.goal.kind != Goal::Kind::Drop || job.samples->labelsOf, "--max-drop needs --labels");
        outputFlags.refuseReplacing(job.output, OutputKind::Recipe);
        checkRecipeCanBeSaved(job, std::filesystem::absolute(job.output).parent_path());
        const Recipe widest = widestRecipe(job.recipe, chosen);
        const auto records = recordsFor(job, widest, progress);
        const auto withoutHoldout = recordsWithoutHoldout(job, widest, progress);
        Planner planner(job.model, records, job.engine);
        Planner blind(job.model, withoutHoldout, job.engine);
        WhatIf whatIf(job.model, *job.samples, job.engine);
        const Tuning tuning =
            tune(whatIf, job.recipe, planner, withoutHoldout ? &blind : nullptr, chosen, {}, progress);
        if (!tuning.best) return;

        const Recipe recipe = withAbsolutePaths(tuning.best->recipe, job);
        const Plan plan = planner.plan(recipe, progress);
        reportDecisions(plan, records.get(), progress, report);
        report.text.clear();
        reportTuning(tuning, *tuning.best, *job.model, report);
        if (chosen.cost == Cost::Measured) reportSpeed(tuning, *job.model, report);
        if (tuning.options.cost == Cost::Time && tuning.best->cost > 1)
            progress.warn(
                "its conversions are estimated to make this recipe slower than FP32; --cost measured times it");
        saveRecipe(recipe, job.output);
        report.text += formatted("Wrote {}\n", job.output);
        report.status = tuning.verdict == Verdict::Missed ? 1 : 0;
        if (job.test) testAndReport(job, plan, progress, report);
        if (tuning.tested)
            report.json["test"].update({{"verdict", nameIn(kVerdictNames, tuning.tested->verdictFor(chosen.goal))},
                                        {"bound", boundJson(*tuning.tested)}});
    }

    std::array<double, 5> limits_{-HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL, -HUGE_VAL};  // by the goal's kind
    std::string allowed_, cost_ = "time";
    RuntimeFlags runtime_;
};

}  // namespace

std::unique_ptr<Command> tuneCommand() { return std::make_unique<Tune>(); }

}  // namespace ql::cli
