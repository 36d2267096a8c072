#pragma once

#include <QTemporaryDir>
#include <QUndoStack>

#include "app/gui/jobs.h"
#include "views/snapshot.h"

namespace ql {

/// The open model, its samples and its recipe, and all that was measured of them. Slow work goes to the jobs' thread.
class Document : public QObject {
    Q_OBJECT

public:
    Document();

    /// A model, or a recipe that names one or that fits the open one. `samples`, if given, are run at once.
    void open(const QString& path, const QString& samples = {});

    /// Reads the model again, and keeps the recipe.
    void reload();

    void chooseSamples(const QString& source, bool thenRuns = false);
    void run();

    /// Answers with gpusFound. Loading NVIDIA's libraries is slow, so it waits until the user asks.
    void findGpus();
    void chooseDevice(const QString& name);
    QString deviceName() const { return deviceName_; }

    /// For the selected nodes; with none selected, or all, for the model wherever it is safe.
    void setPrecision(Precision precision);
    void setMethod(Method method);
    void setRange(TensorId tensor, std::optional<Range> range);
    void edit(const QString& title, const Recipe& recipe);

    void select(const Selection& selection);
    void measureWeight(TensorId tensor);

    /// False, after `failed`, if the file could not be written.
    bool saveRecipe(const QString& path);
    void saveCapture(const QString& path);
    void exportModel(const QString& path);

    const Snapshot& snapshot() const { return snapshot_; }
    const Selection& selection() const { return selection_; }
    bool selectsWholeModel() const;
    size_t sampleCount() const { return samples_ ? samples_->count : 0; }
    QString recipePath() const { return recipePath_; }
    WeightStore::Usage storeUsage() const { return engine_.store->usage(); }
    QUndoStack& undoStack() { return undo_; }
    Jobs& jobs() { return jobs_; }

signals:
    void opened(const QString& path);
    void changed();
    void selectionChanged();
    void ran();
    void gpusFound(const QStringList& descriptions, const QString& problem);
    void deviceChanged();
    void weightMeasured(ql::TensorId tensor, const ql::Statistics& statistics);
    void succeeded(const QString& message);
    void warned(const QString& message);
    void failed(const QString& message);

private:
    class Edit;

    /// `read` runs on the jobs' thread, and gives the recipe that names the model.
    void load(const QString& path, const std::function<Recipe()>& read, bool keepsHistory, bool thenRuns);
    void adopt(const std::shared_ptr<const OpenModel>& open, const Recipe& recipe);
    void applyRecipe(Recipe recipe);
    void forgetRun();
    void relower();
    void measure();

    Snapshot snapshot_;
    Selection selection_;
    Engine engine_;  // only the jobs' thread touches its device
    QString deviceName_ = "cpu";
    std::shared_ptr<const Samples> samples_;  // read only on the jobs' thread
    QString recipePath_;
    QTemporaryDir scratch_;  // holds the capture
    QUndoStack undo_;
    Jobs jobs_;  // last, so that its thread ends first
};

/// For paths, which need not be UTF-8.
std::string nativePath(const QString& path);

/// Copies the built-in sample's files to the cache, and returns their folder.
QString unpackSample();

}  // namespace ql
