#include "core/project/sizes.h"

#include "core/capture/capture.h"
#include "core/model/dimensions.h"
#include "core/quant/pipeline.h"

namespace ql {
namespace {

Capture runInFp32(const Project& project, const Samples& samples, const Progress& progress) {
    Capture made =
        capture(unquantizedPlan(project.model), samples, project.engine.forOnePass(samples.read(0)), {}, progress);
    progress.stopIfCancelled();
    return made;
}

}  // namespace

ModelSizes sizesOf(const Project& project, const Progress& progress) {
    const Model& model = *project.model;
    if (project.run && !project.run->scope) return {model, project.run->records.get(), ModelSizes::Basis::Samples};
    DimensionSizes dims = project.feeding.dims;
    dims.insert(project.recipe.dims.begin(), project.recipe.dims.end());
    if (dims.empty() || !project.hasWeights) return {model, nullptr, ModelSizes::Basis::File};

    // ONNX's shape inference gives up at most Reshape nodes whose shape is computed, so the model is run.
    const Samples madeUp = openSamples(project.model, {.source = "random:1", .dims = dims});
    const Records records = runInFp32(project, madeUp, progress).records;
    std::vector<std::string> assumed;
    for (const auto& [name, input, axis] : openDimensionsOf(model))
        if (!dims.contains(name))
            assumed.push_back(formatted("{}={}", name, records.tensors[input].shapes.least.at(axis)));
    if (!assumed.empty()) progress.warn("the other open sizes are taken as " + joinText(assumed));
    return {model, &records, ModelSizes::Basis::Dimensions};
}

void survey(Project& project, const Progress& progress) {
    constexpr size_t kMostFeeds = 32;
    project.run =
        RunResult::of(runInFp32(project, project.samples->first(kMostFeeds), progress), project.model, project.engine);
}

}  // namespace ql
