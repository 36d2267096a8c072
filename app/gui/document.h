#pragma once

#include <QUndoStack>

#include "app/gui/workspace.h"
#include "core/analysis/verify.h"
#include "views/jobs.h"
#include "views/snapshot.h"

namespace ql {

/// The open model, its samples and its recipe, and all that was measured of them. Slow work goes to the jobs' thread.
class Document : public QObject {
    Q_OBJECT

public:
    Document();
    ~Document() override;

    // Opening and running, in document.cpp.

    /// A model, a capture, or a recipe that names a model or fits the open one. `samples`, if given, are run at once.
    void open(const QString& path, const QString& samples = {}, const QString& labels = {});
    /// Reads the model again, and keeps the recipe.
    void reload();
    void run();
    /// Answers with gpusFound. Loading NVIDIA's libraries is slow, so it waits until the user asks.
    void findGpus();
    void chooseDevice(const QString& name);
    void select(const Selection& selection);
    /// Answers with valuesRead.
    void readValues(TensorId tensor, uint64_t feed);

    // Choosing samples, in document_samples.cpp.

    /// With the recipe's settings. For any but arrays, `asks` emits samplesFound and opens nothing.
    void chooseSamples(const QString& source, bool thenRuns = false, bool asks = false);
    /// Emits samplesFound for the open ones.
    void reviseSamples();
    /// Opens them with these settings, and runs.
    void acceptSamples(const SampleOptions& options);
    void chooseLabels(const QString& path);
    /// An empty source means none.
    void chooseTestSet(const QString& source, const QString& labels = {});
    void setMeasure(Measure measure);
    /// Mixes the samples that are being compared with into the open ones, and runs.
    void calibrateOnBoth();

    // Editing, in document_edits.cpp.

    /// For the selected nodes; with none selected, or all, for the model wherever it is safe.
    void setFormat(const Format& format);
    void setMethod(Method method);
    void setTarget(Target target);
    void setRecovery(Recovery recovery);
    /// `isSmoothed` says that the range is of the tensor's values after smoothing. No range means the calibrated one.
    void setRange(TensorId tensor, std::optional<Range> range, bool isSmoothed = false);
    void applyRemedy(const Finding& finding);
    /// The files that the recipe names stay as they are.
    void edit(const QString& title, const Recipe& recipe);
    bool selectsWholeModel() const;

    // Measuring, in document_analysis.cpp.

    void compareWith(const Counterpart& counterpart);
    void rankSensitivity(Precision precision);
    void tune(const TuneOptions& options);
    void generate(const QString& prompt, int tokens);
    /// Once for each plan.
    void measureRemedies();

    // The history, in document_attempts.cpp.

    void explore();
    void nameAttempt(int attempt, const QString& name);

    // Writing, in document_files.cpp.

    /// False, after `failed`, if the file could not be written.
    bool saveRecipe(const QString& path);
    /// With the values of so many feeds, at most.
    void saveCapture(const QString& path, size_t keep = SIZE_MAX);
    /// Answers with captureSized.
    void sizeCapture();
    /// With a runtime, it then answers with `verified`.
    void exportModel(const QString& path, const std::optional<RuntimeChoice>& runtime = {});
    /// As JSON, or for any other ending as TensorRT's calibration cache.
    void exportRanges(const QString& path);
    /// `make` runs on the jobs' thread.
    void saveFile(const QString& path, const std::function<std::string()>& make);

    const Snapshot& snapshot() const { return snapshot_; }
    const Selection& selection() const { return selection_; }
    QString deviceName() const { return deviceName_; }
    QString recipePath() const { return recipePath_; }
    WeightStore::Usage storeUsage() const { return engine_.store->usage(); }
    QUndoStack& undoStack() { return undo_; }
    Jobs& jobs() { return jobs_; }

signals:
    void opened(const QString& path);
    /// A recipe or a capture.
    void saved(const QString& path);
    void captureSized(uint64_t bare, uint64_t whole);
    void changed();
    void selectionChanged();
    void ran();
    void samplesFound(ql::SampleKind kind, const ql::SampleOptions& options);
    void gpusFound(const QStringList& descriptions, const QString& problem);
    void deviceChanged();
    void valuesRead(const ql::TensorValues& values);
    void verified(const QString& path, const ql::Verification& result, const ql::Recipe& recipe);
    void succeeded(const QString& message);
    void warned(const QString& message);
    void failed(const QString& message);

private:
    class Edit;
    class Bench;

    /// On the jobs' thread.
    std::shared_ptr<Planner> plannerOf(const Snapshot& now) const;

    /// `read` runs on the jobs' thread, and gives the recipe that names the model, and its attempts.
    void load(const QString& path, const std::function<std::pair<Recipe, History>()>& read, bool keepsHistory,
              bool thenRuns);
    void openCapture(const QString& path, const QString& samples);
    void adopt(const QString& path, const std::shared_ptr<const OpenModel>& open, const Recipe& recipe,
               bool keepsHistory);
    void openSamples(const SampleOptions& options, bool thenRuns, bool keepsRun = false);
    /// One that cannot be read leaves the earlier one.
    void openTestSet(const Recipe& naming);
    void markUnsaved();
    void setRun(std::shared_ptr<const RunResult> run);

    void applyRecipe(const Recipe& recipe);
    void requantize();
    /// Stops all that measures the open recipe.
    void dropMeasuring();

    /// Solves what a pending plan lacks, and then makes the plan again.
    void recover();
    /// Of a pending plan, on one feed, so that an edit has a figure long before its recovery is solved.
    void measureEarly();
    void measure();
    void measureSource();
    void measureTestSet();
    void measureHoldout();
    void showScore(const Jobs::Context& job, const Score& made);
    void showEvaluation(const Jobs::Context& job, Evaluation made);
    void compare();
    /// What the user asked for goes before the comparison, which then starts again.
    void startFirst(Lane lane, const QString& title, const std::function<void(const Jobs::Context&)>& work);
    void search(const QString& title, const std::function<void(WhatIf&, const Jobs::Context&)>& work);
    /// Takes the last search's result out of the snapshot. Its recipes still do not count as the user's own choices.
    void dropTuning();
    void resetBench();
    /// The recipe without what a search chose, which is not the user's own choice and so is not pinned.
    Recipe pinnedRecipe();

    /// On the jobs' thread: the snapshot's recipe as an attempt without figures.
    static Attempt attemptOf(const Snapshot& now, const Plan& plan);
    /// It counts as made from the attempt that was open last.
    void record(const Attempt& attempt);
    void changeHistory(const std::function<void(History&)>& change);
    void noteUnseen(const Recipe& recipe, const Score& score, const std::optional<UnseenChange>& change = {});

    /// Keeps the recipe where it survives a crash, or removes that copy.
    void backUp(bool isUnsaved);

    Snapshot snapshot_;
    Selection selection_;
    Engine engine_;  // only the jobs' thread touches its device
    QString deviceName_ = "cpu";
    std::shared_ptr<const Samples> samples_;  // read only on the jobs' thread
    std::shared_ptr<const Samples> testSet_;  // read only on the jobs' thread; null without one
    std::shared_ptr<Bench> bench_;            // used only on the jobs' thread
    Recipe pinned_;                           // as it was before the last search
    std::vector<Recipe> explored_;            // what Explore has tried, and what a dropped tuning had found
    std::optional<Recipe> lastAttempt_;
    std::vector<NodeId> toExplain_;  // nodes that were just given a precision
    QString recipePath_;
    Workspace workspace_;
    QUndoStack undo_;
    Jobs jobs_{Jobs::Cores::All};  // last, so that its thread ends first
};

}  // namespace ql
