// The one interface through which the command line, the window and Python get their work done.
#pragma once

#include "core/analysis/explore.h"
#include "core/analysis/loss_estimates.h"
#include "core/analysis/remedies.h"
#include "core/analysis/verify.h"
#include "core/model/model_folder.h"
#include "core/project/results.h"
#include "core/project/run_result.h"

namespace ql {

class UserCode;

/// How samples are grouped into feeds. A recipe does not store these settings.
struct FeedSettings {
    int64_t batch = 1;                    // samples in each feed, if the model leaves that open
    int64_t limit = 0;                    // only so many feeds are used; 0 for all
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for random and made-up inputs
};

struct ExportOptions {
    bool measures = false;  // whether to score the plan on all the samples, and not only on a few
    bool tests = false;     // whether to judge it on the test set, if there is one
    Path ranges, cache;     // where to write the ranges as JSON, and as TensorRT's calibration cache; empty for nowhere
};

/// A model with its recipe, its samples, its engine, and what has been learned by running it.
///
/// A copy is cheap, and shares the model, the samples and the caches. So a front can hand a copy to a job on another
/// thread, and go on editing its own recipe. All the copies' jobs must run on one thread at a time.
///
/// A job that needs calibration records and finds none first calibrates for itself, and keeps the result in `run`.
class Project {
public:
    // Opening, in project.cpp.

    /// Loads the model that the recipe names. It opens no samples. If `earlier` has loaded the same model and its file
    /// has not changed since, that model is shared.
    static Project open(Recipe recipe, Engine engine, const Progress& progress, const Project* earlier = nullptr);
    /// Opens the samples, and stores them in the recipe together with the settings that were found for them.
    void openSamples(const SampleOptions& options, const Progress& progress);
    /// Like openSamples(). But if `earlier` got its samples from this function, with the same model and options, and
    /// they have not changed since, they are shared, together with what it has learned by running them.
    void resumeSamples(const SampleOptions& options, const Project* earlier, const Progress& progress);
    /// Opens the recipe's test set, or closes it if the recipe names none.
    void openTestSet(const Progress& progress);
    /// Returns the recipe's rules that match no node of the models that follow it.
    std::vector<Rule> unmatchedRules() const;
    /// Refuses a typed rule that matches no node, and warns of any other such rule.
    void checkRules(const Progress& progress) const;

    /// Each setting of the task with its origin, in describe_task.cpp. With samples it runs the first feed, to tell how
    /// the outputs are read.
    std::vector<TaskSetting> describeTask(const Progress& progress) const;

    // An encoder and a decoder, in parts.cpp. The project's model and choices are those of one part.

    /// Returns the project of the other part, with the same samples. It keeps its calibration between calls.
    Project& otherPart() const;
    /// Returns the encoder's samples that a set of this project comes from. It is null without an encoder, and for
    /// arrays that were given to the decoder directly.
    std::shared_ptr<const Samples> sourcesOf(const std::shared_ptr<const Samples>& set) const;
    /// Whether the samples tell how well FP32 itself does, by their classes, transcripts or boxes.
    bool hasLabels() const;

    // Calibrating and planning, in planning.cpp.

    /// Runs FP32 over the samples, and records every tensor in `run` and in the file. If it is cancelled, `run` covers
    /// the feeds that were done.
    void record(const Path& scratchFile, const Progress& progress);
    /// The recipe's plan as far as it is known without running the model.
    Outcome sketch() const;
    /// The plan that is exported. It warns of what the user should know, and refuses a recipe that asks for a precision
    /// which no node takes. Without `isFinal` the layers are not solved in sequence, which changes only their values.
    Planned plan(const Progress& progress, bool isFinal = true);
    /// The same plan, without the warnings and without that refusal.
    Plan planQuietly(const Progress& progress);

    // Measuring and searching, in measuring.cpp.

    /// On the test set if there is one, and else on the samples.
    Judging judging(const Progress& progress) const;
    /// Null unless the recipe names the user's own metric.
    std::shared_ptr<UserMetric> userMetric(const Progress& progress) const;
    /// The metric that leads on one of the project's sets: the user's, or else a detector's own. It may be null.
    std::shared_ptr<UserMetric> leadingMetric(const std::shared_ptr<const Samples>& set,
                                              const Progress& progress) const;
    Judged evaluate(const Plan& plan, const Progress& progress) const;
    /// Scores the plan on the samples, reusing activations that earlier calls have cached. `partial` sees the score
    /// after each feed. The task's metric is computed too if there is no test set to compute it on.
    std::pair<Score, std::optional<Evaluation>> measure(const Plan& plan,
                                                        const std::function<void(const Score&)>& partial,
                                                        const Progress& progress) const;
    /// A quick first figure, on one feed.
    Score measureFirstFeed(const Plan& plan, const Progress& progress) const;
    /// Runs FP32 on the first feed, so that the first measurement finds its reference in the cache.
    void warmUp(const Progress& progress) const;
    /// Whether enough feeds were held out of calibration to tell how the plan does on feeds that it has not seen.
    bool canMeasureHoldout(const Plan& plan) const;
    /// Scores the recipe on the held-out feeds, calibrated on the others.
    Score measureHoldout(const Progress& progress) const;
    void measureRemedies(const std::vector<Finding>& findings,
                         const std::function<void(const Finding&, const RemedyGain&)>& observe,
                         const Progress& progress) const;
    /// With `isQuick`, it uses only as many feeds as a ranking needs.
    Sensitivity sensitivity(Precision precision, bool isQuick, Ranking by,
                            const std::function<void(const Sensitivity&)>& partial, const Progress& progress);
    /// Returns nothing unless the model has been run on real samples.
    std::optional<LossEstimates> estimateLosses(const Plan& plan, const Progress& progress) const;
    /// The recipe's rules stay, and win. The project's test set has the last word on the verdict.
    Tuning tune(TuneOptions options, const std::function<void(const Tuning&)>& partial, const Progress& progress);
    /// Makes the recipe that a tuning found the project's own, and plans and tests it.
    Tuned adopt(Tuning tuning, const Progress& progress);
    History explore(ExploreOptions options, const AttemptObserver& observe, const Progress& progress);
    /// The plan as an entry of a history, still without its quality.
    Attempt attemptOf(const Plan& plan) const;
    /// The project fills in the options' settings for text, and their Python.
    Generated generate(GenerateOptions options, bool inOnnxRuntime,
                       const std::function<void(const Generation&)>& partial, const Progress& progress);
    Verification verify(const Path& exported, RuntimeChoice runtime, const Progress& progress) const;

    // Writing, in writing.cpp. Each of these refuses an output that is one of the project's inputs.

    /// Finds an output that is an input, or in a place that cannot be written, before any work is done for it.
    void checkOutput(const Path& output, OutputType type = OutputType::File) const;
    FeedsWritten writeFeeds(const Path& folder, const Progress& progress) const;
    OutputsWritten writeOutputs(const Path& folder, bool profiles, const Progress& progress);
    Captured captureTo(const CaptureOptions& options, const Progress& progress);
    /// Writes JSON, or for a name with any other ending, TensorRT's calibration cache.
    void exportRanges(const Path& path, const Progress& progress);
    /// Copies the capture of `run`, with the values of at most `keep` feeds.
    void saveCapture(const Path& path, size_t keep, const Progress& progress) const;

    // Exporting, in exporting.cpp.

    /// Like checkOutput(), for the output of exportTo().
    void checkExport(const Path& path) const;
    /// If the model was opened as a folder and `path` names one, the export is a folder of the same layout.
    Exported exportTo(const Path& path, const ExportOptions& options, const Progress& progress);

    // Saving the recipe, in saving.cpp.

    void saveRecipe(const Path& path, const History& history = {}) const;
    /// Fills a new folder with a recipe.json that another process can open, and with a copy of whatever it names that
    /// is not in a lasting file.
    void writeStandalone(const Path& folder, const Progress& progress) const;
    /// Finds a name that a recipe in this folder could not hold.
    void checkRecipeCanBeSaved(const Path& folder) const;

    /// The samples that `run` covers, which are fewer than all if it was cancelled. There must be samples.
    Samples calibrationSamples() const;
    /// Null unless `run` can calibrate.
    const Records* records() const { return run ? run->calibration() : nullptr; }
    /// Starts an empty cache of activations, as a change of model, samples or device requires. Returns the old one.
    std::shared_ptr<void> forgetActivations() {
        return std::exchange(whatIf_, std::make_shared<std::optional<WhatIf>>());
    }

    ModelPtr model;
    std::optional<ModelPair> parts;  // if a folder with an encoder and a decoder is open; `model` is one of them
    bool hasWeights = true;          // false for the graph that a capture holds
    Recipe recipe;
    Engine engine;
    FeedSettings feeding;
    std::shared_ptr<const Samples> samples, testSet;  // each may be null
    std::shared_ptr<const RunResult> run;             // null until the model has been calibrated

    std::shared_ptr<UserCode> code;  // runs the code references among the samples and the metric; may be null
    std::string python;              // that renders chat templates and runs onnxruntime-genai; empty for the usual one
    /// A folder of files that stand in for objects in memory, such as a model. A saved recipe does not name them.
    Path scratchFolder;

    Path rangesFile;                      // a capture to calibrate from, in place of the samples
    Path recipeFile, preprocessorFile;    // that the recipe was read from, if they must not be written over
    std::vector<std::string> typedRules;  // the recipe's last rules as the user has just typed them

private:
    /// Makes sure of a `run` that can serve the recipe `served`, unless that needs none.
    void calibrate(const Recipe& served, bool holdsOut, const Progress& progress);
    /// Lets a decoder with a cache write its own samples. Any other model is left without.
    void writeSamples(const Progress& progress);
    Samples openSet(const SampleOptions& options, const Progress& progress) const;
    /// Returns the feeds of this project's part for these samples of the encoder.
    Samples feedsFor(Samples sources, const Preparation& settings) const;
    /// Returns the judging of both parts together, or nothing if the samples are for one model alone.
    std::optional<Judging> judgingOfPair(const Progress& progress) const;
    /// Runs the two parts with this plan for the project's own, or in FP32 if it is null.
    PairRunner runnersOf(const Plan* plan, const std::function<RunModel(const Model&, const Plan*)>& make,
                         const Progress& progress) const;
    Judged evaluatePair(const Plan& plan, const Judging& pair, const Progress& progress) const;
    /// Keeps the other part's choices as they are, since a search measures only this part.
    void pinOtherPart(const Progress& progress);
    Exported exportFile(const ExportFile& file, const ExportOptions& options, const Progress& progress);
    Exported exportFolder(const ModelFolder& folder, const Path& path, const ExportOptions& options,
                          const Progress& progress);
    /// The sizes of symbolic dimensions, from the feed settings and else from the recipe.
    std::map<std::string, int64_t> inputSizes() const;
    std::shared_ptr<Planner> planner() const;
    /// Its scores hold `metric` too, unless that is null.
    WhatIf& whatIf(const std::shared_ptr<UserMetric>& metric = nullptr) const;
    /// The same with a leading metric, for a search. It refuses one that would confuse the two sets of samples.
    WhatIf& whatIfToSearch(const std::shared_ptr<UserMetric>& metric) const;
    SampleOptions withFeeding(SampleOptions options) const;
    void adoptSamples(std::shared_ptr<const Samples> opened, const SampleOptions& options);
    Recipe recipeToSave() const;

    /// What resumeSamples() opened the samples from.
    struct SampleOrigin {
        SampleOptions options;
        Key contents;
        std::vector<std::string> warnings;
    };

    struct OtherPart;
    /// What leadingMetric() has found by running a set's first feed, and what that depended on.
    struct TaskMetric {
        std::weak_ptr<const Samples> set;
        std::weak_ptr<const Model> model;
        std::string outputs;
        Measure measure;
        std::shared_ptr<UserMetric> metric;
    };

    Key modelStamp_;
    std::shared_ptr<std::vector<TaskMetric>> taskMetrics_ = std::make_shared<std::vector<TaskMetric>>();
    std::shared_ptr<std::shared_ptr<OtherPart>> otherPart_ = std::make_shared<std::shared_ptr<OtherPart>>();
    std::shared_ptr<const SampleOrigin> sampleOrigin_;
    std::shared_ptr<std::optional<WhatIf>> whatIf_ = std::make_shared<std::optional<WhatIf>>();
};

}  // namespace ql
