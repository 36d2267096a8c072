#include "core/model/labels.h"
#include "core/project/reports/parts.h"
#include "core/quant/plan/left_out.h"
#include "core/quant/statistics/work.h"
#include "core/samples/samples.h"
#include "kernels/timing.h"

namespace ql {
namespace {

void reportFloat(const Plan& plan, const Records* records, Report& report) {
    constexpr size_t kShown = 12;
    const auto labels = nodeLabels(*plan.source);
    const std::vector<LeftOut> all = leftOutOf(plan, records);
    report.json["float"] = Json::array();
    for (const LeftOut& each : all) {
        std::vector<std::string> names(each.nodes.size());
        std::ranges::transform(each.nodes, names.begin(), [&](NodeId id) { return labels[id]; });
        const bool isStored = each.storage != Precision::Fp32;
        report.json["float"].push_back({{"reason", each.reason},
                                        {"precision", nameOf(each.precision)},
                                        {"weight_bits", weightBitsOf(isStored ? each.storage : each.precision)},
                                        {"weight_share", each.weightShare},
                                        {"mac_share", each.macShare},
                                        {"nodes", names}});
        if (report.json["float"].size() > kShown) continue;
        const std::string shares =
            each.weightShare + each.macShare < 0.0005
                ? ""
                : formatted(" ({:.1f}% of the weights{}; {:.1f}% of the MACs)", 100 * each.weightShare,
                            isStored ? formatted(", stored in {} bits", weightBitsOf(each.storage)) : "",
                            100 * each.macShare);
        report.text += each.storage == Precision::Int8
                           ? formatted("Kept their trained scales, with integer weights:\n{}", table({{someOf(names)}}))
                           : formatted("Left in {}{}, since {}:\n{}", presetOf(each.precision).title, shares,
                                       each.reason, table({{someOf(names)}}));
    }
    if (all.size() > kShown)
        report.text += formatted("--json gives {}, for fewer weights and MACs.\n",
                                 countText(std::ssize(all) - kShown, "more reason"));
}

void reportLeftOut(const Plan& plan, Report& report) {
    const Model& model = *plan.source;
    const auto labels = nodeLabels(model);
    std::map<std::string, std::vector<std::string>> widened;
    report.json.update({{"left_out", Json::array()}, {"widened", Json::array()}});
    for (const NodeId id : model.nodes.ids()) {
        const Decision& decision = plan.decisions[id];
        if (decision.isLeftOut()) {
            report.json["left_out"].push_back({{"node", labels[id]},
                                               {"op", model[id].op},
                                               {"asked", nameOf(decision.asked)},
                                               {"reason", decision.note}});
        } else if (decision.isWidened()) {
            widened[formatted("{}, since {}", nameOf(decision.precision), decision.note)].push_back(labels[id]);
            report.json["widened"].push_back(
                {{"node", labels[id]}, {"precision", nameOf(decision.precision)}, {"reason", decision.note}});
        }
    }
    for (const auto& [reason, nodes] : widened)
        report.text += formatted("Kept in {}:\n{}", reason, table({{someOf(nodes)}}));
}

void reportRecovery(const Plan& plan, Report& report) {
    const auto labels = nodeLabels(*plan.source);
    Json layers = Json::array();
    std::map<Algorithm, std::pair<int64_t, std::vector<double>>> uses;
    for (const auto& [id, steps] : plan.recoveries) {
        Json& layer = layers.emplace_back(Json{{"node", labels[id]}, {"steps", Json::array()}});
        for (const auto& [algorithm, gain] : steps) {
            layer["steps"].push_back(
                {{"algorithm", nameIn(kAlgorithmNames, algorithm)}, {"gain", gain ? numberJson(*gain) : Json()}});
            ++uses[algorithm].first;
            if (gain) uses[algorithm].second.push_back(*gain);
        }
    }
    report.json["recovery"] = {{"level", nameOf(plan.recipe.recovery)}, {"layers", layers}};
    std::vector<std::vector<std::string>> rows;
    for (const auto& [algorithm, use] : uses) {
        const auto& [count, gains] = use;
        rows.push_back({std::string(nameIn(kAlgorithmNames, algorithm)), countText(count, "layer"),
                        gains.empty() ? ""
                                      : formatted("gains {:.1f} dB at the median, and up to {:.1f}", medianOf(gains),
                                                  std::ranges::max(gains))});
    }
    if (!rows.empty()) report.text += "Recovery, which --json lists for each layer:\n" + table(rows);
}

}  // namespace

void reportDecisions(const Planned& planned, Report& report) {
    const Plan& plan = planned.plan;
    const Records* records = planned.records.get();
    const auto shares = macShares(plan, macsOf(*plan.source, records));
    std::vector<std::string> counts;
    for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
        const int64_t count = plan.countIn(static_cast<Precision>(i));
        report.json["precisions"][kPrecisionNames[i]] = count;
        report.json["mac_shares"][kPrecisionNames[i]] = shares[i];
        if (count > 0)
            counts.push_back(formatted("{} {}{}", count, kPrecisionNames[i],
                                       i > 0 ? formatted(" ({:.1f}% of the MACs)", 100 * shares[i]) : ""));
    }
    if (plan.recipe.quantizesAnything()) report.text += formatted("Nodes: {}\n", joinText(counts));
    if (records != nullptr && records->samples && records->samples->isOwnText) {
        report.json["own_samples"] = records->feeds;
        report.text += formatted("Calibrated on {} that the model wrote itself, since there is no --data\n",
                                 countText(records->feeds, "text"));
    }
    if (plan.ownTexts > 0) {
        report.json["own_samples"] = plan.ownTexts;
        report.text += formatted("Fitted to {} that the model wrote itself too, which helps on other kinds of text\n",
                                 countText(plan.ownTexts, "text"));
    }
    reportRecovery(plan, report);
    reportLeftOut(plan, report);
    reportFloat(plan, records, report);
}

void reportFindings(const std::vector<Finding>& findings, const Plan& plan, Report& report) {
    constexpr int kShown = 5;
    int count = 0;
    report.json["findings"] = Json::array();
    for (const Finding& finding : findings) {
        report.json["findings"].push_back(
            {{"kind", finding.kind}, {"sentence", finding.sentence}, {"avoided", finding.isAvoided}});
        if (std::ranges::count(plan.problems, finding.kind, &Problem::kind) > 0 ||
            (finding.kind != "hazard" && count++ < kShown))
            report.text += line("Finding: " + finding.sentence);
    }
    if (count > kShown) report.text += formatted("--json gives {}.\n", countText(count - kShown, "more finding"));
}

void reportFinding(const std::string& kind, const std::string& sentence, Report& report) {
    report.json["findings"].push_back({{"kind", kind}, {"sentence", sentence}, {"avoided", false}});
    report.text += line("Finding: " + sentence);
}

}  // namespace ql
