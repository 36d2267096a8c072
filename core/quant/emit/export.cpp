#include "core/quant/emit/export.h"

#include <ranges>
#include "core/model/schema.h"
#include "core/model/staged_model.h"
#include "core/quant/emit/fix_shapes.h"
#include "core/quant/emit/repairs.h"
#include "core/quant/emit/trim.h"
#include "core/quant/targets/target.h"

namespace ql {
namespace {

Model withShapesFor(const Plan& plan, const Samples* samples, const Progress& progress) {
    Model model = trimmedModel(plan);
    const TargetRules& target = plan.recipe.targetRules();
    if (!target.needsFixedShapes) {
        fixDimensions(model, plan.recipe.dims);
        return model;
    }
    const std::string need = formatted("{} needs fixed shapes", target.title);
    if (const std::string fixed = concerning(need, [&] { return fixShapes(model, plan.recipe.dims, samples); });
        !fixed.empty())
        progress.warn(formatted("{}, so {}", need, fixed));
    return model;
}

/// Writes the model, runs ONNX's checker on it, and returns its size in bytes. Many models that run well fail the
/// checker. So if the source fails too, this tries the repairs and warns instead of refusing the export.
uint64_t writeChecked(Model model, const Model& source, StagedModel& output, const Samples* samples,
                      const Progress& progress) {
    uint64_t bytes = output.write(model);
    std::string objection = isNewerThanChecker(model) ? "" : checkModelFile(output.path(), progress);
    if (objection.empty()) return bytes;
    if (source.path.empty() || checkModelFile(source.path, progress).empty())
        unsupported("ONNX's checker refuses the quantized model: {}", objection);
    std::vector<std::string> changes;
    const auto rewrite = [&](const Model& next) {
        bytes = output.write(next);
        return checkModelFile(output.path(), progress);
    };
    for (const Repair repair : repairs()) {
        progress.stopIfCancelled();
        Model tried = model;
        const std::string change = objection.empty() ? "" : repair(tried, samples);
        if (change.empty()) continue;
        mark(tried, "mended", "yes");
        const std::string next = rewrite(tried);
        if (next == objection && repair == repairs().back()) {
            rewrite(model);  // undo the last repair, which dropped the shapes to no effect
        } else {
            std::tie(model, objection) = std::tie(tried, next);
            changes.push_back(change);
        }
    }
    if (!changes.empty())
        progress.warn("ONNX's checker objects to the source, so in the export " + joinText(changes, "; "));
    if (!objection.empty())
        progress.warn("ONNX's checker objects to the export, as it does to the source: " + objection);
    return bytes;
}

}  // namespace

void mark(Model& model, std::string_view key, const std::string& value) {
    const std::string whole = formatted("{}{}", kMarkPrefix, key);
    if (std::ranges::count(model.metadata | std::views::keys, whole) == 0) model.metadata.emplace_back(whole, value);
}

void refuseOverwritingModel(const Path& output, const Model& model) {
    refuseOverwriting(output, model.path);
    for (const Path& data : model.dataFiles) refuseOverwriting(output, data);
}

uint64_t exportModel(const Plan& plan, const ExportFile& file, const Samples* samples, const Progress& progress,
                     const FileTrial& tryFile) {
    const Path& path = file.path;
    const Model& source = *plan.source;
    refuseOverwritingModel(path, source);
    return concerning(path, [&] {
        StagedModel output(path, source);
        if (!file.dataName.empty()) output.useExternalData(file.dataName);
        const uint64_t bytes = writeChecked(withShapesFor(plan, samples, progress), source, output, samples, progress);
        progress.stopIfCancelled();
        tryFile(output.path(), bytes);
        for (const auto& [precision, caution] : plan.recipe.targetRules().cautions)
            if (plan.countIn(precision) > 0) progress.warn(caution);
        progress.stopIfCancelled();
        output.commit();
        return bytes;
    });
}

}  // namespace ql
