// How a project exports its model, as a file or as a whole folder.
#include "core/deploy/range_files.h"
#include "core/model/dimensions.h"
#include "core/project/folder_export.h"
#include "core/project/project.h"

namespace ql {
namespace {

void checkOutputsDiffer(const std::vector<Path>& outputs) {
    std::set<Path> seen;
    for (const Path& path : outputs)
        require(seen.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path))).second,
                "{}: two outputs have this name", path);
}

/// Refuses a file of ranges inside the exported folder, which takes its place as a whole.
void checkOutside(const Path& folder, const Path& file) {
    const Path relative = std::filesystem::proximate(file, folder);
    require(file.empty() || *relative.begin() == "..", "{}: name a file outside the exported folder", file);
}

std::vector<Path> privateFilesOf(const Project& project) {
    const DataFiles& data = project.recipe.data;
    return {data.samples, data.moreSamples, data.labels, data.testSamples, data.testLabels, project.recipeFile};
}

}  // namespace

Exported Project::exportFile(const ExportFile& file, const ExportOptions& options, const Progress& progress) {
    // The files of ranges list every tensor, and a conversion to 16 bits is calibrated on them all.
    if (!options.ranges.empty() || !options.cache.empty()) calibrate({Precision::Fp16}, false, progress);

    // The user's metric is loaded first, so that a fault in it shows before the long work.
    if (options.measures || (testSet && options.tests)) userMetric(progress);
    Exported result{plan(progress), file.path};
    const Plan& made = result.planned.plan;
    result.findings = findingsOf(made, records());
    if (options.measures && samples && !samples->isOwnText) {
        Project withoutTestSet = *this;
        withoutTestSet.testSet = nullptr;
        if (testSet) withoutTestSet.recipe.task.userMetric.clear();  // it judges the test set
        result.onSamples = withoutTestSet.evaluate(made, progress);
    }
    if (testSet && options.tests) result.onTestSet = evaluate(made, progress);
    const std::string cache = options.cache.empty() ? "" : tensorRtCache(made, *planner());
    if (!options.cache.empty() && !made.toSource.empty())
        progress.warn(
            "the calibration cache is for the FP32 model, so it has one range for each tensor that the export smooths");
    result.check = exportAndCheck(made, file, *planner(),
                                  {samples.get(), records() != nullptr ? run->file : Path(), inputSizes()}, progress);
    if (!options.ranges.empty()) writeFile(options.ranges, rangesJson(made, *records()));
    if (!options.cache.empty()) writeFile(options.cache, cache);
    return result;
}

Exported Project::exportFolder(const ModelFolder& folder, const Path& path, const ExportOptions& options,
                               const Progress& progress) {
    for (const Path& file : {options.ranges, options.cache}) checkOutside(path, file);
    std::optional<FolderExport> output;
    concerning(path, [&] {
        output.emplace(folder, path, parts ? std::vector{parts->encoder, parts->decoder} : std::vector{model},
                       privateFilesOf(*this));
    });
    const auto exportInto = [&](Project& part, const ExportOptions& chosen) {
        return part.exportFile({output->stagedFileOf(*part.model), FolderExport::dataNameOf(*part.model)}, chosen,
                               progress);
    };
    Exported result = exportInto(*this, options);
    if (parts) {
        // Rules that both parts follow may match nothing in this one, which is then written as it is.
        Project& other = otherPart();
        if (recipe.otherPart.empty() && !other.planQuietly(progress).changesAnything())
            other.recipe = Recipe{.target = recipe.target}.withFilesOf(other.recipe);
        result.otherPart.push_back(exportInto(other, {}));
    }
    progress.stopIfCancelled();
    concerning(path, [&] { output->commit(); });
    result.file = path;
    result.leftOut = output->leftOut();
    return result;
}

void Project::checkExport(const Path& path) const {
    checkOutput(path, namesFolderExport(recipe.data.model, path) ? OutputType::Folder : OutputType::File);
}

Exported Project::exportTo(const Path& path, const ExportOptions& options, const Progress& progress) {
    require(hasWeights, "a capture holds no weights to export; open the model first, and then the capture");
    checkExport(path);
    DimensionSizes sizes = recipe.dims;
    if (parts)
        for (const auto& [name, size] : sizesFor(*(*parts)[otherThan(recipe.data.part)], sizes)) sizes.erase(name);
    if (!recipe.targetRules().needsFixedShapes) checkDimensionNames(*model, sizes);
    std::vector<Path> outputs{path};
    for (const Path& output : {options.ranges, options.cache})
        if (!output.empty()) checkOutput(outputs.emplace_back(output));
    checkOutputsDiffer(outputs);
    const std::optional<ModelFolder> folder =
        namesFolderExport(recipe.data.model, path) ? ModelFolder::at(recipe.data.model) : std::nullopt;
    return folder ? exportFolder(*folder, path, options, progress) : exportFile({path}, options, progress);
}

}  // namespace ql
