#include "core/project/reports/parts.h"
#include "core/project/reports/reports.h"

namespace ql {
namespace {

void reportKernels(const Verification& result, Report& report) {
    std::map<std::string, std::vector<std::string>> integers;
    std::map<std::string, std::vector<std::string>> floats;
    report.json["nodes"] = Json::array();
    for (const KernelUsed& used : result.kernels) {
        (used.isInteger ? integers[used.kernel]
                        : floats[formatted("{}, since {}", used.isKnown ? "In float" : "Not known", used.reason)])
            .push_back(used.node);
        report.json["nodes"].push_back({{"node", used.node},
                                        {"op", used.op},
                                        {"kernel", used.kernel},
                                        {"integer", used.isInteger},
                                        {"known", used.isKnown},
                                        {"reason", used.reason}});
    }
    std::vector<std::string> counts;
    counts.reserve(integers.size());
    for (const auto& [kernel, nodes] : integers) counts.push_back(formatted("{} {}", nodes.size(), kernel));
    report.text += formatted("Integer kernels: {}\n", counts.empty() ? "none" : joinText(counts));
    for (const auto& [reason, nodes] : floats) report.text += formatted("{}:\n{}", reason, table({{someOf(nodes)}}));

    std::vector<std::string> times;
    report.json["time_shares"] = Json::object();
    for (const auto& [op, share] : result.timeByOperator) {
        report.json["time_shares"][op] = share;
        if (share >= 0.03) times.push_back(formatted("{} {:.0f}%", op, 100 * share));
    }
    report.text += formatted("Its time: {}\n", joinText(times));
}

void reportLayers(const Verification& result, bool listsAll, Report& report) {
    constexpr size_t kShown = 10;
    report.json.update({{"layers", Json::array()}, {"unmapped", Json::array()}});
    for (const TimeRow& row : result.layers) {
        Json entry = row.node.empty() ? Json{{"kernel", row.op}} : Json{{"node", row.node}, {"op", row.op}};
        entry.update(
            {{"source_ms", row.sourceMilliseconds}, {"ms", row.milliseconds}, {"converting_ms", row.converting}});
        report.json[row.node.empty() ? "unmapped" : "layers"].push_back(entry);
    }
    report.text += formatted("Its layers {}, by {}'s profiler:\n{}",
                             result.isOfPair ? "for the first sample and one token" : "on the first feed",
                             titleOf(result.runtime), table(timeTable(result.layers, listsAll ? SIZE_MAX : kShown)));
}

}  // namespace

Report reportOf(const Verification& result, const Path& exported, bool listsLayers) {
    Report report{.json = {{"export", exported.string()},
                           {"runtime", nameOf(result.runtime)},
                           {nameOf(result.runtime), result.version}}};
    if (!result.genaiVersion.empty()) report.json.update({{"runtime", kGenaiName}, {kGenaiName, result.genaiVersion}});
    report.json.update(scoreJson(result.deployed));
    report.json.update({{"preview", scoreJson(result.preview)},
                        {"bytes", result.bytes},
                        {"source_bytes", result.sourceBytes},
                        {"ms_per_feed", result.milliseconds},
                        {"source_ms_per_feed", result.sourceMilliseconds},
                        {"conversions", result.conversions},
                        {"remarks", result.remarks()}});
    std::vector<std::vector<std::string>> rows;
    for (const auto& [title, figures] : result.summary()) rows.push_back({title, figures});
    report.text = formatted("{}\n{}", exported, table(rows));
    reportEvaluation(result.evaluation, "export", report);
    reportKernels(result, report);
    reportLayers(result, listsLayers, report);
    for (const std::string& remark : result.remarks()) report.text += remark + "\n";
    return report;
}

}  // namespace ql
