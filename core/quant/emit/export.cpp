#include "core/quant/emit/export.h"

#include <format>
#include <ranges>
#include "core/engine/ort.h"
#include "core/model/schema.h"
#include "core/model/staged_model.h"
#include "core/quant/emit/fix_shapes.h"
#include "core/quant/emit/repairs.h"
#include "core/quant/targets/target.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

Model withShapesFor(const Plan& plan, const Samples* samples, const Progress& progress) {
    Model model = plan.model;
    const TargetRules& target = plan.recipe.targetRules();
    if (!target.needsFixedShapes) return model;
    const std::string need = std::format("{} needs fixed shapes", target.title);
    if (const std::string fixed = concerning(need, [&] { return fixShapes(model, plan.recipe.dims, samples); });
        !fixed.empty())
        progress.warn(std::format("{}, so {}", need, fixed));
    return model;
}

/// Many files that run well fail ONNX's checker. That is no reason to refuse their exports.
uint64_t writeChecked(Model model, const Model& source, StagedModel& output, const Samples* samples,
                      const Progress& progress) {
    uint64_t bytes = output.write(model);
    std::string objection = isNewerThanChecker(model) ? "" : checkModelFile(output.path());
    if (objection.empty()) return bytes;
    if (source.path.empty() || checkModelFile(source.path).empty())
        unsupported("ONNX's checker refuses the quantized model: {}", objection);
    std::vector<std::string> changes;
    const auto rewrite = [&](const Model& next) {
        bytes = output.write(next);
        return checkModelFile(output.path());
    };
    for (const Repair repair : repairs()) {
        progress.stopIfCancelled();
        Model tried = model;
        const std::string change = objection.empty() ? "" : repair(tried, samples);
        if (change.empty()) continue;
        mark(tried, "mended", "yes");
        const std::string next = rewrite(tried);
        if (next == objection && repair == repairs().back()) {
            rewrite(model);  // it lost the shapes for nothing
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

std::string whyOnnxRuntimeRefuses(const Path& path, uint64_t bytes) {
    constexpr uint64_t kBytesASecond = 200'000;  // of a graph of small nodes; weights are far quicker
    const Isolated outcome = isolate(kDeployInOnnxRuntime, std::filesystem::absolute(path).string(),
                                     static_cast<int>(60 + bytes / kBytesASecond));
    return outcome.survived ? outcome.words : "ONNX Runtime crashes on it";
}

/// A source that the bundled version does not load, for its opset or an operator of the user's own, says nothing of
/// the export. Nor is BF16 tried, which only other providers have.
void tryInOnnxRuntime(const Plan& plan, const Path& path, uint64_t bytes, const Progress& progress) {
    const TargetRules& target = plan.recipe.targetRules();
    if (!target.loadsInOrt || !plan.changesAnything() ||
        (plan.countIn(Precision::Bf16) > 0 && !target.simulates(DType::BFloat16)))
        return;
    if (bytes > memoryLimit() / 8)
        return progress.warn("the export is too large to try in ONNX Runtime now; `verify` does");
    progress.report("Loading it in ONNX Runtime", 0, 0);
    const std::string refusal = whyOnnxRuntimeRefuses(path, bytes);
    if (refusal.empty() || plan.source->path.empty() ||
        !whyOnnxRuntimeRefuses(plan.source->path, plan.source->fileBytes).empty())
        return;
    unsupported("the source loads in ONNX Runtime, but its export would not. {}", refusal);
}

}  // namespace

const IsolatedTask kDeployInOnnxRuntime{"deploy in ONNX Runtime",
                                        [](std::string_view path, const Note&) -> std::string {
                                            try {
                                                const ort::Session tried(Path(path), {});
                                                return "";
                                            } catch (const std::exception& refusal) {
                                                return refusal.what();
                                            }
                                        }};

void mark(Model& model, std::string_view key, const std::string& value) {
    const std::string whole = std::format("{}{}", kMarkPrefix, key);
    if (std::ranges::count(model.metadata | std::views::keys, whole) == 0) model.metadata.emplace_back(whole, value);
}

void refuseOverwritingModel(const Path& output, const Model& model) {
    refuseOverwriting(output, model.path);
    for (const std::string& data : model.dataFiles) refuseOverwriting(output, data);
}

uint64_t exportModel(const Plan& plan, const Path& path, const Samples* samples, const Progress& progress) {
    const Model& source = *plan.source;
    refuseOverwritingModel(path, source);
    return concerning(path.string(), [&] {
        StagedModel output(path, source);
        const uint64_t bytes = writeChecked(withShapesFor(plan, samples, progress), source, output, samples, progress);
        progress.stopIfCancelled();
        tryInOnnxRuntime(plan, output.path(), bytes, progress);
        for (const auto& [precision, caution] : plan.recipe.targetRules().cautions)
            if (plan.countIn(precision) > 0) progress.warn(caution);
        progress.stopIfCancelled();
        output.commit();
        return bytes;
    });
}

}  // namespace ql
