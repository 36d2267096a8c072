// How a project saves its recipe.
#include "core/analysis/attempts_file.h"
#include "core/project/project.h"
#include "core/support/code_reference.h"

namespace ql {
namespace {

bool isInside(const Path& folder, const Path& path) {
    return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

Recipe Project::recipeToSave() const {
    Recipe saved = recipe;
    for (const auto& [key, path] : saved.paths()) {
        if (isInside(scratchFolder, *path) || isObjectReference(*path)) path->clear();
        // An absolute path finds its file from any working folder.
        if (std::filesystem::exists(fileOf(*path))) *path = std::filesystem::absolute(*path);
    }
    DataFiles& data = saved.data;
    if (data.samples.empty() && !recipe.data.samples.empty()) data.moreSamples = data.labels = "";
    if (data.testSamples.empty()) data.testLabels.clear();
    return saved;
}

void Project::writeStandalone(const Path& folder, const Progress& progress) const {
    Recipe saved = recipeToSave();
    DataFiles& data = saved.data;
    if (data.model.empty()) {
        // Side files are looked for one folder above the model too, which must therefore be this one.
        std::filesystem::create_directory(folder / "model");
        copyFile(model->path, data.model = folder / "model" / model->path.filename());
    }
    const auto copySet = [&](const Samples& set, const std::string& name, Path& source, Path& labels) {
        Project copier = *this;
        copier.samples = std::make_shared<const Samples>(set);
        const std::vector<int64_t> classes = copier.writeFeeds(source = folder / name, progress).labels;
        labels = classes.empty() ? Path() : folder / (name + "-labels.npy");
        if (!classes.empty()) writeFile(labels, npyBytes(Tensor::of(classes)));
    };
    const auto keepLabels = [&](const Path& given, Path& labels) {
        if (labels.empty() && !given.empty()) copyFile(given, labels = folder / given.filename());
    };
    // A recipe cannot say how samples are batched or limited, so then they are copied too.
    const bool isRegrouped =
        feeding.batch > 1 || (feeding.limit > 0 && feeding.limit < INT64_MAX) || !feeding.dims.empty();
    const DataFiles& own = recipe.data;
    const bool copiesAll =
        isRegrouped || std::ranges::any_of(std::array{own.samples, own.moreSamples, own.testSamples}, isCodeReference);
    if (copiesAll) {
        data = {.model = data.model, .part = data.part};
        static_cast<Preparation&>(saved.task) = {.text = {.tokenizer = saved.task.text.tokenizer}};
        if (samples) copySet(*samples, "samples", data.samples, data.labels);
        if (testSet) copySet(*testSet, "test", data.testSamples, data.testLabels);
    } else {
        keepLabels(own.labels, data.labels);
        keepLabels(own.testLabels, data.testLabels);
    }
    ql::saveRecipe(saved, folder / "recipe.json");
}

void Project::saveRecipe(const Path& path, const History& history) const {
    checkOutput(path);
    ql::saveRecipe(recipeToSave(), history, path);
}

void Project::checkRecipeCanBeSaved(const Path& folder) const { recipeText(recipeToSave(), folder); }

}  // namespace ql
