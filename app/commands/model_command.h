#pragma once

#include "app/commands/flags.h"
#include "app/commands/sample_flags.h"
#include "core/project/reports/reports.h"

namespace ql::cli {

/// A command that takes one model, samples and precisions, and opens a project with them.
class ModelCommand : public Command {
public:
    Report run(Workbench& bench, const Progress& progress) final;

protected:
    /// With help for it, the command takes an output.
    ModelCommand(const std::string& outputHelp, bool needsData);

    /// Refuses options that do not go together, before any file is read.
    virtual void check() const {}
    /// Whether nothing is calibrated or measured on the samples, so that their preprocessing may be a guess.
    virtual bool onlyRuns(const Recipe& /*recipe*/) const { return false; }
    /// The recipe that stands in for --recipe.
    virtual std::optional<Recipe> startOn(const Workbench& bench) const { return bench.recipe; }
    /// After the work, it may leave the project's choices for later commands.
    virtual void leave(const Recipe& /*recipe*/, Workbench& /*bench*/) const {}
    virtual Report work(Project& project, const Progress& progress) = 0;

    SampleFlags sampleFlags;
    RecipeFlags recipeFlags;
    OutputFlags outputFlags;
    Path output;

private:
    EngineFlags engineFlags_;
    Path model_;
    bool needsOutput_;
};

}  // namespace ql::cli
