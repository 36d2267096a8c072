#include "core/analysis/attempts_file.h"
#include "core/analysis/attempts_report.h"
#include "core/model/labels.h"
#include "core/model/modules.h"
#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"
#include "core/quant/statistics/work.h"

namespace ql {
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
                                            {"faster", tuning.latencies && tuning.latencies->isFaster()},
                                            {"slower_layers", slower}};
    if (tuning.latencies)
        json.update({{"ms_per_feed", tuning.latencies->milliseconds},
                     {"source_ms_per_feed", tuning.latencies->sourceMilliseconds}});
    if (!slower.empty()) report.text += line("Slower when quantized: " + someOf(slower));
    report.text += tuning.speedSentence() + ".\n";
}

}  // namespace

Report reportOf(const Tuned& tuned, const Path& file) {
    const Tuning& tuning = tuned.tuning;
    const Model& model = *tuned.best.plan.source;
    Report report{.isUnmet = tuning.verdict == Verdict::Missed};
    reportDecisions(tuned.best, report);
    report.text.clear();
    if (tuning.best) reportTuning(tuning, *tuning.best, model, report);
    if (tuning.options.cost == Cost::Measured) reportSpeed(tuning, model, report);
    if (!file.empty()) report.text += formatted("Wrote {}\n", file);
    if (tuned.onTestSet) reportTestSet(*tuned.onTestSet, report);
    if (tuning.tested)
        report.json["test"].update({{"verdict", nameIn(kVerdictNames, tuning.tested->verdictFor(tuning.options.goal))},
                                    {"bound", boundJson(*tuning.tested)}});
    return report;
}

Report reportOf(const Sensitivity& ranking, const Project& project) {
    const Model& model = *project.model;
    Report report;
    const auto labels = nodeLabels(model);
    const Titles titles(model);
    const auto macs = macsOf(model, project.records());
    const double total = totalMacs(macs);
    std::vector<std::vector<std::string>> rows{{"node", "operator", "output", "MACs"}};
    report.json.update({{"precision", nameOf(ranking.precision)}, {"feeds", ranking.feeds}});
    for (const LayerSensitivity& layer : ranking.ranked) {
        const std::string& op = model[layer.node].op;
        rows.push_back({titles.nodes[layer.node], op, (layer.isEstimate ? "about " : "") + leadingFigure(layer.score),
                        formatted("{:.1f}", 100 * macs[layer.node] / total) + "%"});
        if (const std::optional<Estimate>& custom = layer.score.custom) {
            rows.front().resize(rows.back().size() + 1, "change in " + custom->title());
            rows.back().push_back(custom->interval ? custom->differenceText()
                                                   : formatted("{:+.3g}", custom->value - custom->reference));
        }
        Json entry{{"node", labels[layer.node]}, {"op", op}, {"macs", macs[layer.node]}};
        if (!titles.modules[layer.node].empty()) entry["module"] = titles.modules[layer.node];
        entry["estimated"] = layer.isEstimate;
        if (!layer.isEstimate) {
            entry.update(scoreJson(layer.score));
        } else if (layer.score.isOfTokens) {
            entry["kl"] = numberJson(layer.score.noise());
        } else {
            entry["output_sqnr"] = numberJson(layer.sqnr());
        }
        report.json["nodes"].push_back(entry);
    }
    if (ranking.estimates() > 0) report.json["estimated_feeds"] = ranking.estimatedFeeds;
    for (const NodeId id : ranking.blockers) report.json["no_gradient_through"].push_back(labels[id]);
    report.text = formatted("Each node alone in {}, {}, the most harmful first\n{}", nameOf(ranking.precision),
                            ranking.evidenceText("feed"), table(rows));
    if (!ranking.blockers.empty()) report.text += line(ranking.blockerSentence(model));
    return report;
}

Report reportOf(const History& explored, const Project& project, const std::map<int, Path>& files) {
    const std::string& basis = explored.attempts.front().basis;
    const std::set<int> best = explored.bestTradeOffs(basis);
    Report report{table(historyRows(explored, basis)) + line("A star marks a best trade-off. " +
                                                             describeEvidence(project.recipe, project.samples->count)),
                  {{"target", nameOf(project.recipe.target)}, {"feeds", project.samples->count}}};
    for (int place = 0; place < std::ssize(explored.attempts); ++place) {
        const Attempt& attempt = explored.attempts[place];
        Json entry{{"summary", summaryOf(attempt)}, {"best", best.contains(place)}};
        entry.update(Json::parse(attemptText(attempt)));
        if (const auto file = files.find(place); file != files.end()) {
            report.text += line(formatted("Wrote {}", file->second));
            entry["file"] = file->second.string();
        }
        report.json["attempts"].push_back(entry);
    }
    return report;
}

}  // namespace ql
