
#include "core/analysis/verify.h"

#include "app/cli/flags.h"
#include "app/cli/outputs.h"
#include "app/cli/reports.h"
#include "app/cli/runtime_flags.h"
#include "app/cli/terminal.h"
#include "core/analysis/evaluation_html.h"
#include "core/model/onnx_file.h"
#include "core/quant/emit/export.h"

namespace ql::cli {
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
    report.text += formatted("Its layers on the first feed, by {}'s profiler:\n{}", titleOf(result.runtime),
                             table(timeTable(result.layers, listsAll ? SIZE_MAX : kShown)));
}

class Verify : public Command {
public:
    Verify() {
        name = "verify";
        help =
            "Run an export in ONNX Runtime or OpenVINO: its accuracy, size, speed, integer kernels and layers' times";
        options = {{"MODEL", &model_, "The source model", true},
                   {"EXPORT", &export_, "Its export", true},
                   {"--recipe", &recipe_, "The export's recipe: for how samples are read, the runtime, and the report"},
                   {"--html", &html_, "Also write a report for a reviewer, in one file"},
                   {"--layers", &listsLayers_, "List every layer's time, not only the slowest"},
                   {"--fail-below", &least_, "Exit 1 if the output SQNR in the runtime is below so many dB"}};
        runtime_.declare(options);
        samples_.declare(options, false);
        samples_.declareTestSet(options);
        outputFlags_.declare(options);
        engine_.declare(options);
    }

    Report run(const Progress& progress) override {
        require(!samples_.data.empty() || !samples_.testData.empty(), "--data is required, or --test-data");
        const Engine engine = engine_.open(progress);
        Recipe recipe = recipe_.empty() ? Recipe() : loadRecipe(recipe_);
        const RuntimeChoice runtime = runtime_.open(recipe.target);
        const ModelPtr model = loadModel(model_, progress);
        recipe.model = model->path;
        samples_.applyTo(recipe, model->path, progress);
        const std::optional<Samples> data =
            samples_.data.empty() ? std::nullopt : std::optional(samples_.open(model, recipe, progress));
        const Judging judging = samples_.judging(model, recipe, data ? &*data : nullptr, progress);
        if (!html_.empty()) checkReport(*model, judging);
        const Verification result = verify(model, export_, judging, engine, runtime, progress);
        if (!html_.empty()) writeFile(html_, verificationPage(result, export_, recipe_.empty() ? nullptr : &recipe));
        Report report{.json = {{"model", model_},
                               {"export", export_},
                               {"runtime", nameOf(result.runtime)},
                               {nameOf(result.runtime), result.version}}};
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
        report.text = formatted("{}\n{}", export_, table(rows));
        reportEvaluation(result.evaluation, "export", report);
        reportKernels(result, report);
        reportLayers(result, listsLayers_, report);
        for (const std::string& remark : result.remarks()) report.text += remark + "\n";
        failBelow(least_, result.deployed, report);
        return report;
    }

private:
    void checkReport(const Model& model, const Judging& judging) const {
        refuseOverwritingModel(html_, model);
        refuseOverwritingModel(html_, *loadModel(export_));
        refuseOverwriting(html_, recipe_);
        judging.samples.refuseOverwritingWith(html_);
        if (judging.calibration) judging.calibration->refuseOverwritingWith(html_);
        outputFlags_.refuseReplacing(html_, OutputKind::Report);
        concerning(html_, [&] { StagedOutput{html_}; });
    }

    std::string model_, export_, recipe_, html_;
    double least_ = -HUGE_VAL;
    bool listsLayers_ = false;
    RuntimeFlags runtime_;
    SampleFlags samples_;
    EngineFlags engine_;
    OutputFlags outputFlags_;
};

}  // namespace

std::unique_ptr<Command> verifyCommand() { return std::make_unique<Verify>(); }

}  // namespace ql::cli
