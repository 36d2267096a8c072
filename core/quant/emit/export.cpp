#include "core/quant/emit/export.h"

#include "core/model/onnx_file.h"
#include "core/quant/emit/fix_shapes.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

/// The user named only the model's file. The one beside it may go only if it belongs to the model that is replaced.
void refuseReplacingData(const Path& path, const Model& source) {
    const Path data = path.string() + ".data";
    refuseOverwritingModel(data, source);
    if (!std::filesystem::exists(data)) return;
    const auto isData = [&](const std::string& file) { return file == std::filesystem::weakly_canonical(data); };
    require(std::filesystem::exists(path) && std::ranges::any_of(loadModel(path)->dataFiles, isData), data.string(),
            " would hold the weights, but is there already; move it, or choose another name");
}

Model withShapesFor(const Plan& plan, const Samples* samples, const Progress& progress) {
    Model model = plan.model;
    const TargetRules& target = plan.recipe.targetRules();
    if (!target.needsFixedShapes) return model;
    const std::string need = text(target.title, " needs fixed shapes");
    if (const std::string fixed = concerning(need, [&] { return fixShapes(model, plan.recipe.dims, samples); });
        !fixed.empty())
        progress.warn(text(need, ", so ", fixed));
    return model;
}

}  // namespace

void refuseOverwritingModel(const Path& output, const Model& model) {
    refuseOverwriting(output, model.path);
    for (const std::string& data : model.dataFiles) refuseOverwriting(output, data);
}

uint64_t exportModel(const Plan& plan, const Path& path, const Samples* samples, const Progress& progress) {
    const Model& source = *plan.source;
    refuseOverwritingModel(path, source);
    return concerning(path.string(), [&] {
        require(!std::filesystem::is_directory(path), "this is a folder; name a file");
        StagedOutput output(path);
        const uint64_t bytes = writeModel(withShapesFor(plan, samples, progress), output.path());
        if (std::filesystem::exists(output.path().string() + ".data")) refuseReplacingData(path, source);
        progress.stopIfCancelled();
        if (const std::string objection = checkModelFile(output.path()); !objection.empty()) {
            // Many files that run well fail the checker. That is no reason to refuse their exports.
            if (source.path.empty() || checkModelFile(source.path).empty())
                unsupported("ONNX's checker refuses the quantized model: ", objection);
            progress.warn("ONNX's checker objects to the export, as it does to the source: " + objection);
        }
        for (const auto& [precision, caution] : plan.recipe.targetRules().cautions)
            if (plan.countIn(precision) > 0) progress.warn(caution);
        output.commit();
        return bytes;
    });
}

}  // namespace ql
