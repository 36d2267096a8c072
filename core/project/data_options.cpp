#include "core/project/data_options.h"
#include "core/samples/folders.h"
#include "core/support/code_reference.h"

namespace ql {
namespace {

bool areSame(const Path& a, const Path& b) {
    std::error_code missing;
    return std::filesystem::equivalent(fileOf(a), fileOf(b), missing) &&
           (!isScriptReference(a) || a.filename() == b.filename());
}

}  // namespace

void DataOptions::applyTo(Recipe& recipe, const Progress& progress) const {
    DataFiles& own = recipe.data;
    const Path& source = files.samples.empty() ? files.testSamples : files.samples;
    const bool hasPictures =
        !steps.preprocessor.empty() && !concerning(source, [&] { return mediaAt(source); }).pictures.empty();
    steps.applyTo(recipe.task, own.model, hasPictures ? Medium::Pictures : Medium::Sound, progress);

    require(files.testLabels.empty() || !files.testSamples.empty(), "--test-labels needs --test-data");
    require(files.moreSamples.empty() || !files.samples.empty(), "--more-data needs --data");
    const bool hasOwnSamples = areSame(files.samples, own.samples);
    const bool hasOwnTest = files.testLabels.empty() && areSame(files.testSamples, own.testSamples);
    if (!files.labels.empty() || !hasOwnSamples) {
        const bool keepsColumn = files.labels.empty() && (hasOwnTest || (files.samples.empty() && own.labels.empty()));
        if (!keepsColumn) own.labelColumn.clear();
        own.labels = files.labels;
    }
    if (!files.moreSamples.empty() || !hasOwnSamples) own.moreSamples = files.moreSamples;
    if (!hasOwnTest) own.testLabels = files.testLabels;
    if (!files.labelColumn.empty()) own.labelColumn = files.labelColumn;
    own.samples = files.samples;
    own.testSamples = files.testSamples;
}

}  // namespace ql
