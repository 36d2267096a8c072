#pragma once

#include <QUndoStack>

#include "app/gui/workspace.h"
#include "core/analysis/verify.h"
#include "core/model/dimensions.h"
#include "core/project/experiments.h"
#include "core/project/opening.h"
#include "kernels/device/device.h"
#include "views/dialogs/python_dialog.h"
#include "views/jobs.h"
#include "views/snapshot.h"
#include "views/strings.h"

namespace ql {

/// A project as the window edits it. It adds the undo stack and the selection, runs the project's jobs on another
/// thread, and keeps their results in a snapshot for the views.
class Document : public QObject {
    Q_OBJECT

public:
    Document();
    ~Document() override;

    // Opening and running, in document.cpp.

    /// A model, a capture, or a recipe that names a model or fits the open one. `samples`, if given, are run at once.
    /// If the recipe names Python code that the user has not asked for, it emits codeFound, and opens no samples.
    void open(const QString& path, const QString& samples = {}, const QString& labels = {},
              const PythonCode& asked = {});
    /// Reads the model again, and keeps the recipe, except for its task if another is given.
    void reload(const std::optional<Task>& task = {});
    /// Shows the encoder or the decoder of a folder that has both. Each keeps its own choices.
    void choosePart(Part part);
    void run();
    /// Shows the shapes and the MACs at these sizes of the open dimensions, which random samples get too.
    void setInputSizes(const DimensionSizes& sizes);
    /// The same for the next model that opens.
    void startWithInputSizes(const DimensionSizes& sizes) { startingSizes_ = sizes; }
    void chooseDevice(const QString& name);
    void select(const Selection& selection);
    /// Answers with valuesRead.
    void readValues(TensorId tensor, uint64_t feed, bool wantsError = false);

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
    /// Answers with taskDescribed.
    void describeTask();
    /// Unless only the measure differs, this opens the model and the samples again. A task that does not fit the model
    /// is refused, and leaves the earlier one.
    void setTask(const Task& task);
    /// Mixes the samples that are being compared with into the open ones, and runs.
    void calibrateOnBoth();

    // The user's Python code, in document_code.cpp.

    /// Runs this code in place of any other, in a new process, so that a file which has changed is read again.
    void useCode(const PythonCode& code);

    // Editing, in document_edits.cpp.

    /// For the selected nodes; with none selected, or all, for the model wherever it is safe.
    void setFormat(const Format& format);
    /// `isSmoothed` says that the range is of the tensor's values after smoothing. No range means the calibrated one.
    void setRange(TensorId tensor, std::optional<Range> range, bool isSmoothed = false);
    /// The files that the recipe names stay as they are.
    void edit(const QString& title, const Recipe& recipe);
    bool selectsWholeModel() const;

    // Measuring, in document_analysis.cpp.

    void compareWith(const Counterpart& counterpart);
    void rankSensitivity(Precision precision);
    void tune(const TuneOptions& options);
    void generate(const GenerateOptions& options);
    /// Once for each plan.
    void measureRemedies();

    void explore();
    /// Answers with rangesBySampleRead.
    void readRangesBySample(TensorId tensor);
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
    /// Writes the selected nodes as a model of their own, with their real inputs.
    void extractSelection(const QString& folder);
    /// As JSON, or for any other ending as TensorRT's calibration cache.
    void exportRanges(const QString& path);
    /// `make` runs on the jobs' thread.
    void saveFile(const QString& path, const std::function<std::string()>& make);

    const Snapshot& snapshot() const { return snapshot_; }
    const Selection& selection() const { return selection_; }
    /// A copy of the project as it is now.
    Project project() const;
    QString deviceName() const { return project_.engine.device ? qt(project_.engine.device->name()) : "cpu"; }
    QString recipePath() const { return recipePath_; }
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
    void taskDescribed(const std::vector<ql::TaskSetting>& settings);
    void codeFound(const ql::PythonCode& code);
    void deviceChanged();
    void valuesRead(const ql::TensorValues& values);
    void rangesBySampleRead(const ql::RangesBySample& ranges);
    void exported(const ql::Exported& result);
    void verified(const QString& path, const ql::Verification& result, const ql::Recipe& recipe);
    void succeeded(const QString& message);
    void warned(const QString& message);
    void failed(const QString& message);

private:
    class Edit;
    using Job = Jobs::Context;
    using Work = std::function<void(Project&, const Job&)>;

    /// What the results of jobs depend on. A change of one of these also outdates all that depends on the later ones.
    enum class Input : uint8_t { Model, Device, Run, Recipe };

    /// Stops the jobs whose results depend on the input.
    void outdate(Input input);
    /// Hands a copy of the project to a job.
    void start(Lane lane, const QString& title, const Work& work);
    /// Like start(), but ahead of the measurements that the user did not ask for. Those start again after it.
    void startFirst(Lane lane, const QString& title, const Work& work);
    /// From a job: puts a result into the snapshot, and marks it as current.
    template <class T>
    void show(const Job& job, std::shared_ptr<const T> Snapshot::* slot, T result, bool Snapshot::* isStale = nullptr);

    void load(const QString& path, bool keepsHistory,
              const std::function<Opened(const Project&, const Progress&)>& read,
              const std::function<void(const Opened&)>& then);
    void openSamples(const SampleOptions& options, bool thenRuns, bool keepsRun = false);
    /// A test set that cannot be read leaves the earlier one.
    void openTestSet(const Path& source, const Path& labels);
    void allowCode(const PythonCode& code);
    bool isAllowed(const PythonCode& code) const;
    void setRun(std::shared_ptr<const RunResult> run);
    void measureSizes(bool ignoresRun = false);
    void applyRecipe(const Recipe& recipe);
    /// Sketches the recipe's plan, and then solves and measures it.
    void requantize();
    void solve();
    void measure();
    void measureTestSet();
    void measureHoldout();
    void measureSpeed();
    void estimateLosses();
    void compare();
    void search(const QString& title, const Work& work);
    void verify(const QString& path, const RuntimeChoice& runtime, const Project& exporter, const Attempt& attempt);
    void showHistory();
    /// Keeps the recipe where it survives a crash, or removes that copy.
    void backUp(bool isUnsaved);

    Snapshot snapshot_;
    Selection selection_;
    Project project_;  // its recipe and its run are those of the snapshot; only the jobs' thread reads its samples
    Experiments experiments_;
    std::vector<NodeId> toExplain_;             // nodes that were just given a precision
    std::optional<SampleOptions> unconfirmed_;  // a recipe's samples, while the user is asked about its code
    DimensionSizes startingSizes_;
    QString recipePath_;
    Workspace workspace_;
    QUndoStack undo_;
    Jobs jobs_{Jobs::Cores::All};  // last, so that its thread ends first
};

}  // namespace ql
