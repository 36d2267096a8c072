
#include "core/analysis/generate.h"

#include "app/cli/model_command.h"
#include "app/cli/reports.h"
#include "app/cli/terminal.h"
#include "core/model/onnx_file.h"

namespace ql::cli {
namespace {

/// On one line, with its spaces to be seen.
std::string shown(const std::string& piece) { return Json(piece).dump(-1, ' ', false, Json::error_handler_t::replace); }

void reportGeneration(const Generation& result, bool compares, Report& report) {
    const std::optional<size_t> first = result.firstDivergence();
    report.json.update(
        {{"prompt", result.prompt}, {"first_divergence", first ? Json(*first) : Json()}, {"kl", Json::array()}});
    for (const auto& [key, side] : {std::pair("reference", &result.reference), {"quantized", &result.quantized}})
        report.json[key] = {{"text", side->text()}, {"tokens", side->tokens}};
    for (const double kl : result.divergences) report.json["kl"].push_back(numberJson(kl));
    if (!compares) {
        report.text = result.prompt + result.reference.text() + "\n";
        return;
    }
    std::vector<std::vector<std::string>> rows{{"token", "source", "KL", "quantized", ""}};
    for (size_t i = 0; i < std::max(result.reference.pieces.size(), result.quantized.pieces.size()); ++i) {
        const auto pieceOf = [&](const Continuation& side) {
            return i < side.pieces.size() ? shown(side.pieces[i]) : "";
        };
        rows.push_back({std::to_string(i + 1), pieceOf(result.reference),
                        i < result.divergences.size() ? divergenceText(result.divergences[i]) : "",
                        pieceOf(result.quantized), i == first ? "<- the first divergence" : ""});
    }
    report.text +=
        formatted("{}Source:    {}\nQuantized: {}\n{}\n", table(rows), shown(result.prompt + result.reference.text()),
                  shown(result.prompt + result.quantized.text()), result.sentence());
}

class Generate : public ModelCommand {
public:
    Generate() : ModelCommand("", false) {
        name = "generate";
        help = "Continue a prompt greedily, with the model as it is and with the chosen precisions";
        options.insert(options.end(),
                       {{"--prompt", &settings_.prompt, "The text to continue", true},
                        {"--tokens", &settings_.tokens, "The most tokens to add (default 32)"},
                        {"--runtime", &runtime_, "What runs the models: quantlens (default) or onnxruntime"}});
    }

private:
    bool usesOrt() const {
        return parseChoice<int>(runtime_, std::array<std::string_view, 2>{"quantlens", "onnxruntime"}, "runtime") == 1;
    }
    void check() const override { usesOrt(); }

    RunModel runnerOf(const Job& job, const Plan& plan, const Progress& progress) const {
        if (!usesOrt()) return runnerFor(plan.model, job.engine, progress);
        const StagedOutput scratch(std::filesystem::temp_directory_path() / "quantized.onnx");
        writeModel(plan.model, scratch.path());
        return ortRunnerFor(*job.model, scratch.path());
    }

    void work(const Job& job, const Progress& progress, Report& report) override {
        settings_.text = job.recipe.text;
        checkGeneration(*job.model, settings_);
        const bool compares = job.recipe.quantizesAnything();
        Planner planner(job.model, recordsFor(job, job.recipe, progress), job.engine);
        const RunModel quantized =
            compares ? runnerOf(job, quantizeAndReport(job, planner, progress, report), progress) : RunModel();
        const RunModel reference =
            usesOrt() ? ortRunnerFor(*job.model, job.model->path) : runnerFor(*job.model, job.engine, progress);
        report.text.clear();
        report.json["runtime"] = runtime_;
        reportGeneration(generate(*job.model, reference, compares ? quantized : reference, settings_, {}, progress),
                         compares, report);
    }

    GenerateOptions settings_;
    std::string runtime_ = "quantlens";
};

}  // namespace

std::unique_ptr<Command> generateCommand() { return std::make_unique<Generate>(); }

}  // namespace ql::cli
