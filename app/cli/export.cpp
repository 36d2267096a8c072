#include "core/precision/export.h"

#include "app/cli/model_command.h"
#include "core/analysis/preview.h"

namespace ql::cli {
namespace {

class Export : public ModelCommand {
public:
    Export() : ModelCommand("The ONNX file to write", false) {
        name = "export";
        help = "Write the model with the chosen precisions";
        options.push_back({"--measure", &measure_, "Also run the result on --data, and give its output SQNR"});
    }

private:
    void check() const override {
        require(asksForPrecision(), "say what to export with --precision, --set or --recipe");
    }

    void work(const Job& job, const Progress& progress, Report& report) override {
        if (measure_) {
            require(job.samples != nullptr, "--measure needs --data");
            const Preview measured = preview(job.lowered, *job.samples, job.engine, {}, progress);
            if (const std::optional<double> sqnr = measured.outputSqnr()) {
                report.json["output_sqnr"] = std::isfinite(*sqnr) ? Json(*sqnr) : Json(text(*sqnr));
                report.text += text("Output SQNR: ", fixedText(*sqnr, 1), " dB on ",
                                    countText(static_cast<int64_t>(measured.feeds), "feed"), "\n");
            }
        }
        const uint64_t bytes = exportModel(job.lowered, job.output, progress);
        report.json.update(
            {{"bytes", bytes}, {"opset", job.lowered.model.opset()}, {"target", nameOf(job.lowered.recipe.target)}});
        report.text +=
            text("Wrote ", job.output.string(), " (", byteText(bytes), ", opset ", job.lowered.model.opset(), ")\n");
    }

    bool measure_ = false;
};

}  // namespace

std::unique_ptr<Command> exportCommand() { return std::make_unique<Export>(); }

}  // namespace ql::cli
