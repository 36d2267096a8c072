#include "core/project/speed.h"

#include "core/deploy/trial_run.h"
#include "core/model/onnx_file.h"
#include "core/model/summary.h"
#include "kernels/system_limits.h"

namespace ql {

bool isQuickToTime(const Project& project, const Plan& plan) {
    constexpr uint64_t kMostBytes = 600'000'000;
    constexpr size_t kMostNodes = 10'000;
    const Target target = plan.recipe.target;
    return project.samples && plan.changesAnything() && !plan.isPending &&
           (target == Target::OnnxRuntime || target == Target::OpenVino) && project.model->nodes.size() <= kMostNodes &&
           weightBytes(*project.model) <= std::min(kMostBytes, memoryLimit() / 8);
}

std::optional<Timing> timeInRuntime(const Project& project, const Plan& plan, const Progress& progress) {
    const Runtime runtime = runtimeFor(plan.recipe.target);
    const Feed feed = project.samples->read(0);
    const auto millisecondsOf = [&](const Model& model, const Path& file) {
        return tryInRuntime(runtime, model, file, weightBytes(model), &feed, progress, true).milliseconds;
    };
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "timed.onnx");
    writeModel(plan.model, scratch.path());
    const double own = millisecondsOf(plan.model, scratch.path());
    const double source = own > 0 ? millisecondsOf(*project.model, project.model->path) : 0;
    return source > 0 ? std::optional(Timing{runtime, own, source}) : std::nullopt;
}

}  // namespace ql
