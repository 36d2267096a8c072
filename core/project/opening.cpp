#include "core/project/opening.h"
#include "core/analysis/attempts_file.h"
#include "core/capture/capture_reader.h"
#include "core/quant/recipe/rules.h"
#include "core/samples/npz.h"

namespace ql {
namespace {

Opened openCapture(const Path& file, const std::shared_ptr<const OpenModel>& known, const Engine& engine) {
    const CaptureReader bare(file);
    Opened opened{known, parseRecipe(bare.header().recipe)};
    if (!known || !known->hasWeights || known->parts || !bare.isOf(*known->model)) {
        const ModelPtr found = bare.findModel();
        opened.open = std::make_shared<const OpenModel>(found ? found : bare.model(), found != nullptr);
    }
    const OpenModel& open = *opened.open;
    // A capture that was made under a recipe still tells how its samples were read.
    if (bare.isQuantized()) opened.recipe = Recipe().withFilesOf(opened.recipe);
    opened.recipe.data.model = open.hasWeights ? open.model->path : Path(bare.header().model);
    opened.recipe.data.part = Part::Decoder;  // the model's own file has no parts
    opened.recipe.otherPart.clear();
    opened.recipe.setSamples(opened.recipe.optionsFor({}));
    opened.recipe.data.testSamples = opened.recipe.data.testLabels = opened.recipe.task.userMetric = "";
    opened.run = RunResult::of(CaptureReader(file, open.runnable()), open.model, engine);
    if (!open.hasWeights)
        opened.warnings.push_back(
            formatted("{} has moved or changed, so there are no weights to run, quantize or export. Open the model "
                      "first, and then the capture.",
                      opened.recipe.data.model));
    if (bare.isQuantized())
        opened.warnings.emplace_back(
            "this capture was made under a recipe: it shows the quantized values, and gives no ranges.");
    return opened;
}

}  // namespace

Opened openRecipe(const Recipe& recipe, const Progress& progress) {
    const Project project = Project::open(recipe, {}, progress);
    Opened opened{std::make_shared<const OpenModel>(project.model, true, project.parts), recipe};
    progress.stopIfCancelled();
    const OpenModel& open = *opened.open;
    for (const NodeId id : open.support.ids())
        if (open.support[id].support == Support::None)
            opened.warnings.push_back(formatted("{} ({}) cannot run: {}", open.labels[id],
                                                (*open.model)[id].qualifiedOp(), open.support[id].problem));
    for (const Rule& rule : project.unmatchedRules())
        opened.warnings.push_back(formatted("the recipe's rule for '{}' matches no node", rule.pattern));
    return opened;
}

Opened openFile(const Path& file, const Project& current, const std::shared_ptr<const OpenModel>& known,
                const Progress& progress) {
    if (isHdf5(file)) return openCapture(file, known, current.engine);
    Recipe recipe = recipeAt(file);
    if (recipe.data.model.empty()) {
        require(!current.recipe.data.model.empty(), "{}: this recipe names no model; open the model first", file);
        recipe.data.model = current.recipe.data.model;
        if (recipe.data.samples.empty()) {
            recipe.data.samples = current.recipe.data.samples;
            recipe.data.moreSamples = current.recipe.data.moreSamples;
            recipe.data.labels = current.recipe.data.labels;
            recipe.data.labelColumn = current.recipe.data.labelColumn;
        }
        if (!recipe.task.preprocessing) {
            recipe.task.preprocessing = current.recipe.task.preprocessing;
            if (!recipe.task.provenance) recipe.task.provenance = current.recipe.task.provenance;
        }
    }
    const History history = extensionOf(file) == ".json" ? loadHistory(file) : History();
    Opened opened = openRecipe(recipe, progress);
    opened.history = history;
    return opened;
}

}  // namespace ql
