
#include "app/commands/model_command.h"

namespace ql::cli {
namespace {

class Export : public ModelCommand {
public:
    Export() : ModelCommand("The ONNX file to write; or for a model's folder, the folder to write", false) {
        name = "export";
        help = "Write the model with the chosen precisions";
        outputFlags.declare(options);
        sampleFlags.declareTestSet(options);
        options.insert(
            options.end(),
            {{"--measure", &measure_,
              "Score the result on all of --data, and by the task's metric, not only on a few feeds"},
             {"--ranges-json", &rangesPath_, "Also write every activation's range, scale and zero point"},
             {"--calibration-cache", &cachePath_, "Also write TensorRT's calibration cache for the FP32 model"}});
    }

private:
    bool writesRanges() const { return !rangesPath_.empty() || !cachePath_.empty(); }

    void check() const override {
        const bool hasData = !sampleFlags.files().samples.empty();
        require(recipeFlags.asksForPrecision() || !recipeFlags.read().stripPrefix.empty(),
                "say what to export with --precision, --set or --recipe");
        require(hasData || !measure_ || !sampleFlags.files().testSamples.empty(), "--measure needs --data");
        require(hasData || !recipeFlags.ranges.empty() || !writesRanges(), "writing ranges needs --data or --ranges");
    }

    Report work(Project& project, const Progress& progress) override {
        project.checkExport(output);
        for (const Path& path : {rangesPath_, cachePath_})
            if (!path.empty()) project.checkOutput(path);
        if (!outputFlags.overwrites) refuseReplacingWithExport(output, *project.model);
        outputFlags.refuseReplacing(rangesPath_, OutputKind::Ranges);
        outputFlags.refuseReplacing(cachePath_, OutputKind::CalibrationCache);
        const ExportOptions chosen{.measures = measure_, .tests = true, .ranges = rangesPath_, .cache = cachePath_};
        return reportOf(project.exportTo(output, chosen, progress));
    }

    bool measure_ = false;
    Path rangesPath_, cachePath_;
};

}  // namespace

std::unique_ptr<Command> exportCommand() { return std::make_unique<Export>(); }

}  // namespace ql::cli
