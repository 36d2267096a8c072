#pragma once

#include "app/cli/flags.h"
#include "app/cli/sample_flags.h"
#include "core/project/reports/reports.h"

namespace ql::cli {

/// A command that takes one model, samples and precisions, and opens a project with them.
class ModelCommand : public Command {
public:
    Report run(const Progress& progress) final;

protected:
    /// With help for it, the command takes an output.
    ModelCommand(const std::string& outputHelp, bool needsData);

    /// Refuses options that do not go together, before any file is read.
    virtual void check() const {}
    /// Whether nothing is calibrated or measured on the samples, so that their preprocessing may be a guess.
    virtual bool onlyRuns(const Recipe& /*recipe*/) const { return false; }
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
