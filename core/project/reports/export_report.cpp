#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"
#include "core/quant/solve/sequence.h"

namespace ql {
namespace {

void reportCheck(const CheckedExport& checked, const Planned& planned, Report& report) {
    if (checked.score && !report.json.contains("feeds")) {  // --measure has the score on all of them
        report.json.update(scoreJson(*checked.score));
        const bool isUnfitted =
            planned.records && !feedsHeldOutOfSequence(planned.plan, planned.records->feeds).empty();
        report.text += formatted("Against FP32: {} that {}\n", scoreSentence(*checked.score),
                                 isUnfitted ? "its weights were not fitted to" : "it was calibrated on");
    }
    report.json["ran_in"] = checked.runtime.empty() ? Json() : Json(checked.runtime);
    if (!checked.runtime.empty()) report.text += formatted("The file runs in {}\n", checked.runtime);
    for (const Problem& problem : checked.problems) reportFinding(problem.kind, problem.sentence, report);
}

/// Reports one model, without the lines about the file.
Report reportOfPart(const Exported& exported) {
    const Plan& plan = exported.planned.plan;
    const CheckedExport& check = exported.check;
    Report report;
    reportDecisions(exported.planned, report);
    reportFindings(exported.findings, plan, report);
    if (exported.onSamples) {
        report.json.update(scoreJson(exported.onSamples->score));
        report.text += formatted("Against FP32: {} of --data\n", scoreSentence(exported.onSamples->score));
        if (!exported.onTestSet) reportEvaluation(exported.onSamples->evaluation, "recipe", report);
    }
    if (exported.onTestSet) reportTestSet(*exported.onTestSet, report);
    reportCheck(check, exported.planned, report);
    report.json.update({{"bytes", check.bytes},
                        {"opset", plan.model.opset()},
                        {"target", nameOf(plan.recipe.target)},
                        {"renamed", plan.renamed}});
    if (!plan.recipe.stripPrefix.empty())
        report.text += formatted("Stripped a prefix from {}\n", countText(plan.renamed, "weight"));
    return report;
}

}  // namespace

Report reportOf(const Exported& exported) {
    Report report = reportOfPart(exported);
    for (const Exported& other : exported.otherPart) {
        const std::string_view own = nameIn(kPartNames, exported.planned.plan.recipe.data.part);
        const std::string_view name = nameIn(kPartNames, other.planned.plan.recipe.data.part);
        const Report theirs = reportOfPart(other);
        report.text = formatted("The {}, {}:\n{}\nThe {}, {}:\n{}\n", name, byteText(other.check.bytes), theirs.text,
                                own, byteText(exported.check.bytes), report.text);
        Json parts{{own, report.json}, {name, theirs.json}};
        report.json.update({{"part", own}, {"parts", std::move(parts)}, {"bytes", exported.bytes()}});
    }
    report.isUnmet = !exported.isFit();
    if (!exported.leftOut.empty()) {
        report.json["files_left_out"] = exported.leftOut;
        report.text += line("Not copied from the model's folder: " + someOf(exported.leftOut));
    }
    report.text += formatted("Wrote {} ({}, opset {})\n", exported.file, byteText(exported.bytes()),
                             exported.planned.plan.model.opset());
    if (!exported.isFit()) report.text += "It is not fit to deploy; the findings above say why.\n";
    return report;
}

}  // namespace ql
