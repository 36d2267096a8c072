#include "app/gui/document.h"

#include <QDir>
#include <QElapsedTimer>
#include <QStandardPaths>

#include "core/capture/capture.h"
#include "core/engine/devices.h"
#include "core/model/onnx_file.h"
#include "core/precision/edits.h"
#include "core/precision/export.h"
#include "views/wording.h"

namespace ql {
namespace {

/// Not the temporary folder, which is often in memory.
QString cacheFolder() {
    const QString folder = QStandardPaths::writableLocation(QStandardPaths::CacheLocation);
    return QDir().mkpath(folder) && QFileInfo(folder).isWritable() ? folder : QDir::tempPath();
}

QString fileNameOf(const QString& path) { return QFileInfo(path).fileName(); }

void warnAboutFit(const OpenModel& open, const Recipe& recipe, const Progress& progress) {
    std::vector<std::string> problems;
    for (const NodeId id : open.support.ids())
        if (open.support[id].support == Support::None)
            problems.push_back(text(open.labels[id], " (", (*open.model)[id].qualifiedOp(),
                                    ") cannot run: ", open.support[id].problem));
    for (const Rule& rule : unmatchedRules(*open.model, recipe))
        problems.push_back(text("the recipe's rule for '", rule.pattern, "' matches no node"));
    if (!problems.empty()) progress.warn(joinText(problems, "\n"));
}

}  // namespace

std::string nativePath(const QString& path) { return QFile::encodeName(path).toStdString(); }

QString unpackSample() {
    const QString folder = cacheFolder() + "/sample";
    QDir().mkpath(folder);
    for (const QFileInfo& entry : QDir(":/sample").entryInfoList()) {
        QFile embedded(entry.filePath());
        require(embedded.open(QIODevice::ReadOnly), "the sample is missing from this build");
        const std::string bytes = embedded.readAll().toStdString();
        const Path path = nativePath(folder + "/" + entry.fileName());
        if (!std::filesystem::exists(path) || readFile(path) != bytes) writeFile(path, bytes);
    }
    return folder;
}

class Document::Edit : public QUndoCommand {
public:
    Edit(Document& document, const QString& title, Recipe recipe)
        : QUndoCommand(title), document_(document), other_(std::move(recipe)) {}

    void redo() override { document_.applyRecipe(std::exchange(other_, document_.snapshot_.recipe)); }
    void undo() override { redo(); }

private:
    Document& document_;
    Recipe other_;
};

Document::Document() : scratch_(cacheFolder() + "/run-XXXXXX") {
    connect(&jobs_, &Jobs::warned, this, &Document::warned);
    connect(&jobs_, &Jobs::failed, this, &Document::failed);
}

void Document::open(const QString& path, const QString& samples) {
    load(
        path,
        [file = Path(nativePath(QFileInfo(path).absoluteFilePath())), source = nativePath(samples),
         current = snapshot_.recipe] {
            Recipe recipe = extensionOf(file) == ".json" ? loadRecipe(file) : Recipe{.model = file.string()};
            if (recipe.model.empty()) {
                require(!current.model.empty(), file.string(), ": this recipe names no model; open the model first");
                recipe.model = current.model;
                if (recipe.samples.empty()) recipe.samples = current.samples;
            }
            if (!source.empty()) recipe.samples = source;
            return recipe;
        },
        false, !samples.isEmpty());
}

void Document::reload() {
    load(
        qt(snapshot_.recipe.model), [recipe = snapshot_.recipe] { return recipe; }, true, snapshot_.records != nullptr);
}

void Document::load(const QString& path, const std::function<Recipe()>& read, bool keepsHistory, bool thenRuns) {
    jobs_.start(Lane::Open, "Opening " + fileNameOf(path), [=, this](const Jobs::Context& job) {
        const Recipe recipe = read();
        const auto open = std::make_shared<const OpenModel>(loadModel(recipe.model));
        job.progress.stopIfCancelled();
        job.post([=, this] {
            if (!keepsHistory) {
                undo_.clear();
                recipePath_ = extensionOf(nativePath(path)) == ".json" ? path : "";
            }
            adopt(open, keepsHistory ? snapshot_.recipe : recipe);
            emit opened(QFileInfo(path).absoluteFilePath());
            if (!recipe.samples.empty()) chooseSamples(qt(recipe.samples), thenRuns || recipe.lowersAnything());
        });
        warnAboutFit(*open, recipe, job.progress);
    });
}

void Document::adopt(const std::shared_ptr<const OpenModel>& open, const Recipe& recipe) {
    for (const Lane lane : {Lane::Samples, Lane::Weight, Lane::Run, Lane::Preview}) jobs_.drop(lane);
    snapshot_ = {open, recipe};
    snapshot_.recipe.samples.clear();  // until they are known to fit
    samples_.reset();
    selection_ = {};
    relower();
    emit selectionChanged();
}

void Document::chooseSamples(const QString& source, bool thenRuns) {
    jobs_.start(Lane::Samples, "Reading the samples",
                [=, this, model = snapshot_.open->model](const Jobs::Context& job) {
                    const std::string name =
                        nativePath(QFileInfo::exists(source) ? QFileInfo(source).absoluteFilePath() : source);
                    const auto samples = std::make_shared<const Samples>(openSamples(model, {name}, job.progress));
                    job.post([=, this] {
                        samples_ = samples;
                        snapshot_.recipe.samples = name;
                        forgetRun();
                        if (thenRuns || snapshot_.recipe.lowersAnything()) run();
                    });
                });
}

void Document::findGpus() {
    jobs_.start(Lane::Gpus, {}, [this](const Jobs::Context& job) {
        const Gpus gpus = ql::findGpus();
        QStringList descriptions;
        for (const std::string& description : gpus.descriptions) descriptions << qt(description);
        job.post([=, this] { emit gpusFound(descriptions, qt(gpus.problem)); });
    });
}

void Document::chooseDevice(const QString& name) {
    for (const Lane lane : {Lane::Run, Lane::Preview}) jobs_.drop(lane);
    jobs_.start(Lane::Device, "Checking the device", [this, name](const Jobs::Context& job) {
        const std::shared_ptr<Device> device = openDevice(name.toStdString());
        if (device) turnOffFaultyKernels(*device, job.progress);
        engine_.device = device;
        job.post([this, name] {
            deviceName_ = name;
            emit deviceChanged();
            run();
        });
    });
}

void Document::forgetRun() {
    jobs_.drop(Lane::Run);
    snapshot_.records.reset();
    snapshot_.onCpu.reset();
    snapshot_.preview.reset();
    relower();
}

void Document::run() {
    if (!samples_) return;
    jobs_.drop(Lane::Preview);
    const Path file = nativePath(scratch_.filePath("capture.h5"));
    jobs_.start(Lane::Run, "Running",
                [this, file, model = snapshot_.open->model, samples = samples_](const Jobs::Context& job) {
                    Capture made =
                        capture(lower(model, {}, nullptr, engine_), *samples, engine_, {.file = file}, job.progress);
                    if (made.wasCancelled)
                        job.progress.warn(text("the run was cancelled: histograms and ranges rest on ",
                                               made.records.feeds, " of ", samples->count, " feeds"));
                    job.post([this, records = std::make_shared<const Records>(std::move(made.records)),
                              onCpu = std::make_shared<const std::set<NodeId>>(made.onCpu)] {
                        snapshot_.onCpu = onCpu;
                        snapshot_.records = records;
                        relower();
                        emit ran();
                    });
                });
}

void Document::edit(const QString& title, const Recipe& recipe) {
    if (recipe != snapshot_.recipe) undo_.push(new Edit(*this, title, recipe));
}

void Document::applyRecipe(Recipe recipe) {
    recipe.model = snapshot_.recipe.model;  // choosing these is not an edit
    recipe.samples = snapshot_.recipe.samples;
    snapshot_.recipe = std::move(recipe);
    relower();
    if (snapshot_.recipe.lowersAnything() && !snapshot_.records && !jobs_.isBusy(Lane::Run)) run();
}

bool Document::selectsWholeModel() const {
    const Model& model = snapshot_.model();
    const auto isDrawn = [&](NodeId id) {
        return model[id].graph == kMainGraph &&
               !(model[id].output().valid() && snapshot_.open->constant[model[id].output()]);
    };
    const auto drawn = std::ranges::count_if(model[kMainGraph].nodes, isDrawn);
    return selection_.nodes.empty() || (drawn > 1 && std::ranges::count_if(selection_.nodes, isDrawn) == drawn);
}

void Document::setPrecision(Precision precision) {
    const OpenModel& open = *snapshot_.open;
    edit("Set " + precisionText(precision),
         selectsWholeModel() ? withBase(snapshot_.recipe, precision)
                             : withNodes(snapshot_.recipe, selection_.nodes, precision, open.units, open.labels));
}

void Document::setMethod(Method method) {
    Recipe recipe = snapshot_.recipe;
    recipe.calibration.method = method;
    edit("Change Method", recipe);
}

void Document::setRange(TensorId tensor, std::optional<Range> range) {
    Recipe recipe = snapshot_.recipe;
    const std::string& label = snapshot_.open->tensorLabels[tensor];
    recipe.ranges.erase(label);
    if (range) recipe.ranges[label] = *range;
    edit(range ? "Set Range" : "Reset Range", recipe);
}

void Document::relower() {
    jobs_.drop(Lane::Preview);
    snapshot_.isStale = true;
    jobs_.start(Lane::Lower, {}, [this, now = snapshot_](const Jobs::Context& job) {
        std::shared_ptr<const Lowered> lowered;
        const auto publish = [&] {
            job.post([this, lowered] {
                snapshot_.lowered = lowered;
                measure();
                emit changed();
            });
        };
        try {
            lowered = std::make_shared<const Lowered>(lower(now.open->model, now.recipe, now.records.get(), engine_));
        } catch (...) {
            publish();  // so that no badge or figure of an earlier recipe remains
            throw;
        }
        publish();
        if (now.records && !lowered->warnings.empty()) job.progress.warn(joinText(lowered->warnings, "\n"));
    });
    emit changed();
}

void Document::measure() {
    constexpr int kMillisecondsBetweenFigures = 400;
    if (!snapshot_.records || !snapshot_.lowered || !snapshot_.lowered->changesAnything()) {
        snapshot_.preview.reset();
        return;
    }
    jobs_.start(
        Lane::Preview, "Measuring",
        [this, lowered = snapshot_.lowered, samples = *samples_,
         feeds = snapshot_.records->feeds](const Jobs::Context& job) mutable {
            samples.count = feeds;  // both histograms then cover the same feeds
            QElapsedTimer sinceFigure;
            const auto publish = [&](const Preview& soFar) {
                if (soFar.feeds < feeds && sinceFigure.isValid() && sinceFigure.elapsed() < kMillisecondsBetweenFigures)
                    return;
                sinceFigure.start();
                job.post([this, shown = std::make_shared<const Preview>(soFar)] {
                    snapshot_.preview = shown;
                    snapshot_.isStale = false;
                    emit changed();
                });
            };
            preview(*lowered, samples, engine_, {activationsOf(*lowered->source), publish}, job.progress);
        });
}

void Document::select(const Selection& selection) {
    if (std::exchange(selection_, selection) != selection) emit selectionChanged();
}

void Document::measureWeight(TensorId tensor) {
    jobs_.start(Lane::Weight, {}, [this, tensor, model = snapshot_.open->model](const Jobs::Context& job) {
        const Weight* weight = model->weightOf(tensor);
        const Tensor values =
            weight != nullptr ? weight->value() : evaluateConstants(*model, {tensor}, engine_).front();
        job.post([this, tensor, statistics = recordOf(values, true).statistics] {
            emit weightMeasured(tensor, statistics);
        });
    });
}

bool Document::saveRecipe(const QString& path) {
    try {
        ql::saveRecipe(snapshot_.recipe, nativePath(path));
    } catch (const std::exception& error) {
        emit failed(qt(error.what()));
        return false;
    }
    recipePath_ = path;
    undo_.setClean();
    emit succeeded("Saved " + path);
    return true;
}

void Document::saveCapture(const QString& path) {
    jobs_.start(Lane::Save, "Saving the capture",
                [this, path, now = snapshot_, samples = samples_,
                 from = nativePath(scratch_.filePath("capture.h5"))](const Jobs::Context& job) {
                    refuseOverwritingModel(nativePath(path), now.model());
                    samples->refuseOverwritingWith(nativePath(path));
                    copyFile(from, nativePath(path));
                    job.post([this, path] { emit succeeded("Saved " + path); });
                });
}

void Document::exportModel(const QString& path) {
    jobs_.start(Lane::Save, "Exporting", [this, path, now = snapshot_, samples = samples_](const Jobs::Context& job) {
        require(now.records || !now.recipe.mentions(Precision::Int8),
                "INT8 needs ranges: choose samples, and let the run finish, before you export");
        if (samples) samples->refuseOverwritingWith(nativePath(path));
        const Lowered lowered = lower(now.open->model, now.recipe, now.records.get(), engine_);
        std::vector<std::string> notes = lowered.warnings;
        const uint64_t bytes =
            ql::exportModel(lowered, nativePath(path),
                            {job.progress.cancelled, {}, [&](const std::string& note) { notes.push_back(note); }});
        notes.insert(notes.begin(), text("Exported ", path.toStdString(), " (", byteText(bytes), ", opset ",
                                         lowered.model.opset(), ")"));
        job.post([this, notes] { emit succeeded(qt(joinText(notes, "\nNote: "))); });
    });
}

}  // namespace ql
