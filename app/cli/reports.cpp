#include "app/cli/reports.h"

#include "app/cli/terminal.h"
#include "core/analysis/findings.h"
#include "core/model/labels.h"
#include "core/quant/plan/left_out.h"
#include "core/quant/statistics/work.h"
#include "core/text/unicode.h"
#include "kernels/timing.h"

namespace ql::cli {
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

void reportLeftOut(const Plan& plan, const Progress& progress, Report& report) {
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
        } else if (decision.computes && !decision.note.empty()) {
            progress.warn(formatted("{} is {} as asked, but {}", describeNode(model, id), nameOf(decision.precision),
                                    decision.note));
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

Json numberJson(double number) { return std::isfinite(number) ? Json(number) : Json(formatted("{:g}", number)); }

std::string someOf(std::vector<std::string> names) {
    constexpr size_t kShown = 4;
    const size_t count = names.size();
    names.resize(std::min(count, kShown));
    return joinText(names) + (count > kShown ? formatted(" and {} more", count - kShown) : "");
}

Json scoreJson(const Score& score) {
    Json json{{"feeds", score.feeds()}};
    for (const auto& [key, figure] : {std::pair("output_sqnr", score.outputSqnr()),
                                      {"cosine", score.cosine()},
                                      {"agreement", score.agreement()},
                                      {"accuracy", score.accuracy()},
                                      {"reference_accuracy", score.referenceAccuracy()},
                                      {"kl", score.divergence.kl()},
                                      {"perplexity", score.divergence.perplexity()},
                                      {"reference_perplexity", score.divergence.referencePerplexity()}})
        if (figure) json[key] = numberJson(*figure);
    if (const SoundDistance& sound = score.sound; sound.clips > 0)
        json["sound"] = {{"spectrum_sqnr", numberJson(sound.spectrumSqnr())},
                         {"log_mel_distance", numberJson(sound.distance())},
                         {"clips", sound.clips},
                         {"clips_of_other_length", sound.ofOtherLength},
                         {"length", sound.length},
                         {"reference_length", sound.referenceLength}};
    return json;
}

void reportDecisions(const Plan& plan, const Records* records, const Progress& progress, Report& report) {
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
    reportRecovery(plan, report);
    reportLeftOut(plan, progress, report);
    reportFloat(plan, records, report);
    for (const std::string& warning : plan.warnings) progress.warn(warning);
}

void reportFindings(const Plan& plan, const Records* records, Report& report) {
    constexpr int kShown = 5;
    int count = 0;
    report.json["findings"] = Json::array();
    for (const Finding& finding : findingsOf(plan, records)) {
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

void reportEvaluation(const Evaluation& evaluation, const std::string& other, Report& report) {
    constexpr size_t kShown = 3;
    Json metrics = Json::object();
    for (const auto& [name, reference, value, interval] : evaluation.estimates)
        metrics[name] = {
            {"reference", numberJson(reference)},
            {"value", numberJson(value)},
            {"interval", interval ? Json::array({numberJson(interval->low), numberJson(interval->high)}) : Json()}};
    report.json.update({{"set", evaluation.isOfTestSet ? "test" : "data"},
                        {"samples", evaluation.samples},
                        {"metrics", metrics},
                        {"metrics_method", evaluation.method},
                        {"worst_samples", Json::array()}});
    std::vector<std::vector<std::string>> worst;
    for (const auto& [name, sample, label, answers] : evaluation.worst) {
        report.json["worst_samples"].push_back({{"sample", name},
                                                {"text", sample.words},
                                                {"label", label},
                                                {"reference", answers.reference.words},
                                                {"answer", answers.other.words},
                                                {"figure", answers.figure}});
        if (worst.size() >= 2 * kShown) continue;
        worst.push_back({name + (sample.words.empty() ? "" : ": " + shortened(sample.words, 70))});
        worst.push_back({formatted("  {}{}{}", label.empty() ? "" : formatted("label {}; ", label),
                                   answers.other.words.empty() ? ""
                                                               : formatted("FP32 {}; {} {}; ", answers.reference.words,
                                                                           other, answers.other.words),
                                   answers.figure)});
    }
    report.text += line(formatted("On {}, where {}{}", evaluation.setText(), evaluation.method,
                                  evaluation.estimates.empty() ? "" : ":"));
    if (!evaluation.estimates.empty())
        report.text += table(evaluation.rows(other)) + "The worst samples:\n" + table(worst);
    if (!report.json.contains("findings")) report.json["findings"] = Json::array();
    for (const Finding& finding : evaluation.findings) reportFinding(finding.kind, finding.sentence, report);
}

void failBelow(double least, const Score& score, Report& report) {
    if (least == -HUGE_VAL) return;
    const std::optional<double> sqnr = score.sound.ofOtherLength > 0 ? score.decibels(false) : score.outputSqnr();
    if (!sqnr)
        invalid(
            "--fail-below: there is no output SQNR, which needs the values of every output that counts, on equal "
            "feeds");
    if (*sqnr >= least) return;
    report.status = 1;
    report.text += formatted("The output SQNR is below {:g} dB.\n", least);
}

std::string reportMedian(const std::vector<double>& milliseconds, Report& report) {
    const double median = medianOf(milliseconds);
    report.json["ms_per_feed"] = median;
    return formatted("{:.2f} ms each (median)", median);
}

}  // namespace ql::cli
