#pragma once

#include "app/cli/flags.h"
#include "app/cli/outputs.h"

namespace ql::cli {

/// A command that takes one model, samples and precisions.
class ModelCommand : public Command {
public:
    Report run(const Progress& progress) final;

protected:
    /// With help for it, the command takes an output.
    ModelCommand(const std::string& outputHelp, bool needsData);

    struct Job {
        Engine engine;
        Recipe recipe;
        ModelPtr model;
        std::shared_ptr<const Samples> samples;  // null without --data
        Path output;
        std::optional<Judging> test;
    };

    virtual void check() const {}
    /// Whether nothing is calibrated or measured on the samples, so that their preprocessing may be a guess.
    virtual bool onlyRuns(const Recipe& /*recipe*/) const { return false; }
    /// Adds its own results to the report.
    virtual void work(const Job& job, const Progress& progress, Report& report) = 0;

    /// Finds an output that is an input, or in a bad place, before the work and not after it.
    void checkOutput(const Path& output, const Job& job) const;
    std::shared_ptr<const Records> recordsFor(const Job& job, const Recipe& recipe, const Progress& progress,
                                              bool ofEveryTensor = false) const;
    /// Of the feeds that are not held out; null if they are too few, or the ranges are a capture's.
    std::shared_ptr<const Records> recordsWithoutHoldout(const Job& job, const Recipe& recipe,
                                                         const Progress& progress) const;
    /// As it is saved: it names the job's model.
    static Recipe withAbsolutePaths(Recipe recipe, const Job& job);
    /// Finds a name that a recipe in this folder cannot hold, before a search and not after it.
    static void checkRecipeCanBeSaved(const Job& job, const Path& folder);
    /// Under the job's recipe, which must quantize something if it asks to.
    Plan quantizeAndReport(const Job& job, Planner& planner, const Progress& progress, Report& report) const;

    /// On the job's test set, which it must have.
    static Score testAndReport(const Job& job, const Plan& plan, const Progress& progress, Report& report);

    SampleFlags sampleFlags;
    RecipeFlags recipeFlags;
    OutputFlags outputFlags;
    OutputType outputType = OutputType::File;

private:
    EngineFlags engineFlags_;
    std::string model_, output_;
    bool needsOutput_;
};

}  // namespace ql::cli
