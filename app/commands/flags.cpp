#include "app/commands/flags.h"

#include "core/engine/devices.h"
#include "core/support/choices.h"
#include "kernels/parallel.h"

namespace ql::cli {

void EngineFlags::declare(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {
            {"--device", &device, "cpu (default), cuda[:N], or auto for a GPU that passes its checks and else the CPU"},
            {"--tf32", &allowsTf32_,
             "Let a GPU multiply FP32 operands in TF32, which is faster and has FP16's precision"},
            {"--threads", &threads_, "CPU threads (default: one for each core)"},
            {"--no-fallback", &noFallback_, "Refuse nodes that ONNX Runtime would compute"},
        });
}

Engine EngineFlags::open(Workbench& bench, const Progress& progress) const {
    constexpr int64_t kMostThreads = 1024;
    if (threads_ != INT64_MIN) {
        require(threads_ > 0 && threads_ <= kMostThreads, "--threads must be from 1 to {}", kMostThreads);
        setThreadCount(static_cast<int>(threads_));
    }
    const std::string key = formatted("{} {} {}", device, noFallback_, allowsTf32_);
    if (!bench.engines.contains(key)) bench.engines.emplace(key, openOn(device, progress));
    return bench.engines.at(key);
}

Engine EngineFlags::openOn(const std::string& name, const Progress& progress) const {
    return {.allowFallback = !noFallback_,
            .device = concerning("--device", [&] { return openCheckedDevice(name, allowsTf32_, progress); })};
}

void RecipeFlags::declare(std::vector<Option>& options) {
    fields_.declare(options, RecipeField::Group::Choices);
    options.insert(options.end(), {{"--recipe", &file, "The same choices from a file; other options go on top of it"},
                                   {"--ranges", &ranges, "Calibrate from this FP32 capture, not from --data"}});
}

Recipe RecipeFlags::over(Recipe recipe) const {
    if (has("--percentile")) recipe.calibration.method = Method::Percentile;
    fields_.applyTo(recipe);
    recipe.checkFormats();
    return recipe;
}

void RecipeFlags::describeTo(Project& project) const {
    project.recipeFile = file;
    project.rangesFile = ranges;
    project.typedRules = fields_.valuesOf("--set");
}

void OutputFlags::declare(std::vector<Option>& options) {
    options.push_back({"--overwrite", &overwrites, "Replace a file even if it is not an earlier output of this kind"});
}

}  // namespace ql::cli
