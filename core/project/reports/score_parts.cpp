#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

Json jsonOf(const Estimate& estimate) {
    const std::optional<Interval>& interval = estimate.interval;
    return {{"reference", numberJson(estimate.reference)},
            {"value", numberJson(estimate.value)},
            {"interval", interval ? Json::array({numberJson(interval->low), numberJson(interval->high)}) : Json()}};
}

}  // namespace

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
    if (score.custom) json[score.custom->name] = jsonOf(*score.custom);
    if (const SoundDistance& sound = score.sound; sound.clips > 0)
        json["sound"] = {{"spectrum_sqnr", numberJson(sound.spectrumSqnr())},
                         {"log_mel_distance", numberJson(sound.distance())},
                         {"clips", sound.clips},
                         {"clips_of_other_length", sound.ofOtherLength},
                         {"length", sound.length},
                         {"reference_length", sound.referenceLength}};
    return json;
}

void reportEvaluation(const Evaluation& evaluation, const std::string& other, Report& report) {
    constexpr size_t kShown = 3;
    Json metrics = Json::object();
    for (const Estimate& estimate : evaluation.estimates) metrics[estimate.name] = jsonOf(estimate);
    report.json.update({{"set", evaluation.isOfTestSet ? "test" : "data"},
                        {"samples", evaluation.samples},
                        {"metrics", metrics},
                        {"metrics_method", evaluation.method},
                        {"worst_samples", Json::array()}});
    for (const auto& [name, label, reference, answer] : evaluation.transcripts)
        report.json["transcripts"].push_back(
            {{"sample", name}, {"label", label ? Json(*label) : Json()}, {"reference", reference}, {"answer", answer}});
    std::vector<std::vector<std::string>> worst;
    for (const auto& [name, sample, label, answers] : evaluation.worst) {
        report.json["worst_samples"].push_back({{"sample", name},
                                                {"text", sample.words},
                                                {"label", label},
                                                {"reference", answers.reference.words},
                                                {"answer", answers.other.words},
                                                {"figure", answers.figure}});
        if (report.json["worst_samples"].size() > kShown) continue;
        worst.push_back({name + (sample.words.empty() ? "" : ": " + shortened(sample.words, 70))});
        if (evaluation.measure == Measure::Words) {
            worst.back()[0] += "; " + answers.figure;
            for (const auto& [title, view] : {std::pair(std::string("label"), SampleView{label}),
                                              {"FP32", answers.reference},
                                              {other, answers.other}})
                if (title != "label" || !label.empty())
                    worst.push_back({formatted(
                        "  {:7}{}", title,
                        shortened(markedText(view, "[", "]", [](std::string_view words) { return std::string(words); }),
                                  300))});
            continue;
        }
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
    report.isUnmet = true;
    report.text += formatted("The output SQNR is below {:g} dB.\n", least);
}

Report reportOf(const Planned& planned) {
    Report report;
    reportDecisions(planned, report);
    reportFindings(findingsOf(planned.plan, planned.records.get()), planned.plan, report);
    return report;
}

Report reportOf(const Judged& judged) {
    Report report{line("Against FP32: " + scoreSentence(judged.score)), scoreJson(judged.score)};
    reportEvaluation(judged.evaluation, "recipe", report);
    return report;
}

void reportTestSet(const Judged& judged, Report& report) {
    report.json["test"] = scoreJson(judged.score);
    reportEvaluation(judged.evaluation, "recipe", report);
}

}  // namespace ql
