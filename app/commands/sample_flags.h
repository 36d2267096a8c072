// The options that say which samples to read, and how.
#pragma once

#include "app/commands/command.h"
#include "app/commands/field_flags.h"
#include "core/project/data_options.h"
#include "core/project/project.h"
#include "core/support/code_reference.h"

namespace ql::cli {

class SampleFlags {
public:
    void declare(std::vector<Option>& options, bool needsData);
    void declareMetric(std::vector<Option>& options) { fields_.declare(options, RecipeField::Group::Judging); }
    /// With the options of declareMetric().
    void declareTestSet(std::vector<Option>& options);

    /// Puts the samples and the task's settings on top of those of a recipe that names its model.
    void applyTo(Recipe& recipe, const Progress& progress) const;
    /// Opens the samples and the test set of a project whose recipe applyTo() has seen. `mayGuess` is as in
    /// SampleOptions.
    void open(Workbench& bench, Project& project, const Progress& progress, bool mayGuess = false) const;

    /// Returns the recipe for the part that --part names, or the same recipe without that option.
    Recipe forChosenPart(Recipe recipe) const;
    bool namesPart() const { return fields_.has("--part"); }
    bool namesUserMetric() const { return std::ranges::any_of(fields_.valuesOf("--metric"), isCodeReference); }
    const DataFiles& files() const { return given_.files; }

private:
    DataOptions given_;
    FieldFlags fields_;
    std::vector<std::string> dims_;
    std::string python_;
    int64_t limit_ = INT64_MAX, batch_ = 1;
};

}  // namespace ql::cli
