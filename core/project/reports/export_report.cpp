#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"

namespace ql {
namespace {

void reportCheck(const CheckedExport& checked, Report& report) {
    if (checked.score && !report.json.contains("feeds")) {  // --measure has the score on all of them
        report.json.update(scoreJson(*checked.score));
        report.text += formatted("Against FP32: {} that it was calibrated on\n", scoreSentence(*checked.score));
    }
    report.json["ran_in"] = checked.runtime.empty() ? Json() : Json(checked.runtime);
    if (!checked.runtime.empty()) report.text += formatted("The file runs in {}\n", checked.runtime);
    for (const Problem& problem : checked.problems) reportFinding(problem.kind, problem.sentence, report);
}

}  // namespace

Report reportOf(const Exported& exported) {
    const Plan& plan = exported.planned.plan;
    const CheckedExport& check = exported.check;
    Report report{.isUnmet = !check.isFit};
    reportDecisions(exported.planned, report);
    reportFindings(exported.findings, plan, report);
    if (exported.onSamples) {
        report.json.update(scoreJson(exported.onSamples->score));
        report.text += formatted("Against FP32: {} of --data\n", scoreSentence(exported.onSamples->score));
        if (!exported.onTestSet) reportEvaluation(exported.onSamples->evaluation, "recipe", report);
    }
    if (exported.onTestSet) reportTestSet(*exported.onTestSet, report);
    reportCheck(check, report);
    report.json.update({{"bytes", check.bytes},
                        {"opset", plan.model.opset()},
                        {"target", nameOf(plan.recipe.target)},
                        {"renamed", plan.renamed}});
    if (!plan.recipe.stripPrefix.empty())
        report.text += formatted("Stripped a prefix from {}\n", countText(plan.renamed, "weight"));
    if (!exported.leftOut.empty()) {
        report.json["files_left_out"] = exported.leftOut;
        report.text += line("Not copied from the model's folder: " + someOf(exported.leftOut));
    }
    report.text += formatted("Wrote {} ({}, opset {})\n", exported.file, byteText(check.bytes), plan.model.opset());
    if (!check.isFit) report.text += "It is not fit to deploy; the findings above say why.\n";
    return report;
}

}  // namespace ql
