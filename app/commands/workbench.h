#pragma once

#include "core/project/project.h"

namespace ql::cli {

/// What one command leaves for the next. The command line starts each command on an empty workbench. A Python project
/// keeps one, so that its methods load the model and calibrate only when something has changed.
struct Workbench {
    /// Opens a project that shares what it can with the last one.
    Project open(const Recipe& wanted, const Engine& engine, const Progress& progress) const;
    void openSamples(Project& project, const SampleOptions& options, const Progress& progress) const;
    /// Loads the file. Without one, it returns the workbench's own recipe, or else the default.
    Recipe recipeIn(const Path& file) const { return file.empty() ? recipe.value_or(Recipe()) : loadRecipe(file); }

    std::optional<Recipe> recipe;  // what later commands start from, as if --recipe had given it
    std::optional<Recipe> chosen;  // the same without what a search has added, from which the next search starts
    bool isKept = false;           // whether another command may follow
    std::optional<Project> last;
    std::map<std::string, Engine> engines;  // by their options

    std::shared_ptr<UserCode> code;
    Path scratchFolder;  // as in Project
};

}  // namespace ql::cli
