// Opening whichever file a user picks: a model, a recipe or a capture.
#pragma once

#include "core/project/open_model.h"
#include "core/project/project.h"

namespace ql {

struct Opened {
    std::shared_ptr<const OpenModel> open;
    Recipe recipe;
    History history;
    std::shared_ptr<const RunResult> run;  // only from a capture
    std::vector<std::string> warnings;
};

/// A recipe that names no model is opened with the model and the samples of `current`. A capture is opened with `known`
/// if it is a capture of that model, which may be null.
Opened openFile(const Path& file, const Project& current, const std::shared_ptr<const OpenModel>& known,
                const Progress& progress);

/// Loads the model that the recipe names.
Opened openRecipe(const Recipe& recipe, const Progress& progress);

}  // namespace ql
