#include "core/model/labels.h"
#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"
#include "kernels/timing.h"

namespace ql {
namespace {

/// Adds the median to the JSON, and returns words for it.
std::string reportMedian(const std::vector<double>& milliseconds, Report& report) {
    const double median = medianOf(milliseconds);
    report.json["ms_per_feed"] = median;
    return formatted("{:.2f} ms each (median)", median);
}

/// Of 16-bit nodes, the times are those of the emulation, and predict nothing.
void reportProfile(const OutputsWritten& written, std::vector<StepProfile> steps, Report& report) {
    const Model& model = written.profiled;
    const size_t feeds = std::max<size_t>(written.milliseconds.size() - 1, 1);
    const auto labels = nodeLabels(*written.planned.plan.source);
    const auto labelOf = [&](NodeId id) {
        return labels.has(model.originOf(id)) ? labels[model.originOf(id)] : model[id].name;
    };
    std::ranges::stable_sort(steps, std::greater(), &StepProfile::seconds);
    std::vector<std::vector<std::string>> rows{{"ms", "node", "operators", "device", "kernel"}};
    report.json["profile"] = Json::array();
    for (const StepProfile& step : steps) {
        std::vector<std::string> operators;
        operators.reserve(step.nodes.size());
        for (const NodeId id : step.nodes) operators.push_back(model[id].qualifiedOp());
        const double milliseconds = 1e3 * step.seconds / static_cast<double>(feeds);
        const bool isEmulated = step.device == "cpu" && isHalf(model.typeOf(model[step.subject].input(0))) &&
                                step.kernel.find("bf16") == std::string::npos &&
                                step.kernel.find("amx") == std::string::npos;
        rows.push_back({formatted("{:.3f}", milliseconds), labelOf(step.subject), joinText(operators, "+"), step.device,
                        step.kernel + (isEmulated ? " (emulated)" : "")});
        report.json["profile"].push_back({{"node", labelOf(step.subject)},
                                          {"operators", operators},
                                          {"device", step.device},
                                          {"kernel", step.kernel},
                                          {"emulated", isEmulated},
                                          {"ms", milliseconds}});
    }
    report.text += table(rows);
}

}  // namespace

Report reportOf(const Extracted& extracted) {
    return {
        table({{"inputs", someOf(extracted.inputs)}, {"outputs", someOf(extracted.outputs)}}) +
            line(formatted("Wrote {} ({}){} into {}", countText(extracted.nodes, "node"), byteText(extracted.bytes),
                           extracted.feeds > 0 ? " and " + countText(extracted.feeds, "feed") : "", extracted.folder)),
        {{"output", extracted.folder.string()},
         {"nodes", extracted.nodes},
         {"inputs", extracted.inputs},
         {"outputs", extracted.outputs},
         {"feeds", extracted.feeds},
         {"bytes", extracted.bytes}}};
}

Report reportOf(const FeedsWritten& written) {
    Report report{line(formatted("Wrote {} into {}", countText(written.feeds, "feed"), written.folder)),
                  {{"feeds", written.feeds}}};
    if (!written.labels.empty()) report.json["labels"] = written.labels;
    return report;
}

Report reportOf(const OutputsWritten& written) {
    Report report;
    reportDecisions(written.planned, report);
    if (written.profile) reportProfile(written, *written.profile, report);
    report.json["feeds"] = written.milliseconds.size();
    const std::string median = reportMedian(written.milliseconds, report);
    report.text +=
        formatted("Ran {}, {}, into {}\n", countText(written.milliseconds.size(), "feed"), median, written.folder);
    return report;
}

Report reportOf(const Captured& captured) {
    const Capture& made = captured.capture;
    Report report;
    reportDecisions(captured.planned, report);
    report.json.update({{"feeds", made.records.feeds},
                        {"kept", made.keptFeeds},
                        {"tensors", captured.tensors},
                        {"bytes", captured.bytes}});
    const std::string median = reportMedian(made.milliseconds, report);
    report.text +=
        formatted("Captured {} over {}, {}, with the values of {}, in {} ({})\n", countText(captured.tensors, "tensor"),
                  countText(made.records.feeds, "feed"), median, made.keptFeeds, made.file, byteText(captured.bytes));
    return report;
}

}  // namespace ql
