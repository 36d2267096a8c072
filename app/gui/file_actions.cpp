#include "app/gui/file_actions.h"

#include <QMessageBox>
#include <QSettings>

#include "app/gui/places.h"
#include "views/dialogs/capture_dialog.h"
#include "views/dialogs/export_dialog.h"
#include "views/dialogs/input_sizes_dialog.h"
#include "views/dialogs/samples_dialog.h"
#include "views/dialogs/task_dialog.h"

namespace ql {

namespace {

constexpr const char* kSampleFilters =
    "Arrays, text and tables (*.npz *.npy *.h5 *.hdf5 *.txt *.csv *.tsv *.jsonl *.json);;All files (*)";

}  // namespace

FileActions::FileActions(Document& document, QWidget* window) : QObject(window), document_(document), window_(window) {
    connect(&document, &Document::samplesFound, this, &FileActions::askForSettings);
    connect(&document, &Document::taskDescribed, this, &FileActions::showTask);
    connect(&document, &Document::codeFound, this, [this](const PythonCode& code) { askAboutCode(code, true); });
    connect(&document, &Document::saved, this,
            [](const QString& path) { remember(QFileInfo(path).absoluteFilePath()); });
    connect(&document, &Document::opened, this, [this](const QString& path) {
        if (QFileInfo(path).path() != sampleFolder_) remember(path);
    });
}

void FileActions::remember(const QString& path) {
    constexpr int kMostRecent = 8;
    QStringList paths = recent();
    paths.removeAll(path);
    QSettings().setValue("recent", (QStringList(path) + paths).mid(0, kMostRecent));
}

QStringList FileActions::recent() { return QSettings().value("recent").toStringList(); }

QString FileActions::ask(const QString& title, const QString& start, const QString& filter, QFileDialog::FileMode mode,
                         const QString& suffix) {
    QFileDialog dialog(window_, title, start, filter);
    dialog.setFileMode(mode);
    dialog.setDefaultSuffix(suffix);
    connect(&dialog, &QFileDialog::filterSelected, &dialog, [&](const QString& chosen) {
        if (!suffix.isEmpty()) dialog.setDefaultSuffix(chosen.section("*.", 1).chopped(1));
    });
    dialog.setAcceptMode(suffix.isEmpty() ? QFileDialog::AcceptOpen : QFileDialog::AcceptSave);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

QString FileActions::suggest(const QString& ending) const {
    const QFileInfo model(QDir::cleanPath(qt(document_.snapshot().recipe.data.model)));
    if (model.isDir()) return model.filePath() + ending;
    return (model.path() == sampleFolder_ ? QDir::homePath() + "/sample"
                                          : model.dir().filePath(model.completeBaseName())) +
           ending;
}

void FileActions::open() {
    const QString path =
        ask("Open", QFileInfo(recent().value(0)).path(),
            "Models, recipes and captures (*.onnx *.json *.h5 *.hdf5);;All files (*)", QFileDialog::ExistingFile);
    if (!path.isEmpty()) openPath(path);
}

void FileActions::openFolder() {
    const QString path = ask("Open a Model's Folder", QFileInfo(recent().value(0)).path(), "", QFileDialog::Directory);
    if (!path.isEmpty()) openPath(path);
}

void FileActions::openPath(const QString& path) {
    if (mayDiscard()) document_.open(path);
}

void FileActions::openSample() {
    if (!mayDiscard()) return;
    try {
        sampleFolder_ = unpackSample();
        document_.open(sampleFolder_ + "/model.onnx", sampleFolder_ + "/pictures");
    } catch (const std::exception& error) {
        emit document_.failed(qt(error.what()));
    }
}

QString FileActions::askForSamples(const QString& title, bool folder) {
    return ask(title, QFileInfo(suggest({})).path(), folder ? "" : kSampleFilters,
               folder ? QFileDialog::Directory : QFileDialog::ExistingFile);
}

void FileActions::chooseSamples(bool folder, bool thenRuns) {
    if (const QString path = askForSamples("Choose Samples", folder); !path.isEmpty())
        document_.chooseSamples(path, thenRuns, true);
}

void FileActions::chooseTestSet(bool folder) {
    if (const QString path = askForSamples("Choose a Test Set", folder); !path.isEmpty()) document_.chooseTestSet(path);
}

void FileActions::chooseCode() { askAboutCode(PythonCode::in(document_.snapshot().recipe), false); }

void FileActions::chooseInputSizes() {
    const DimensionSizes& fixed = document_.snapshot().recipe.dims;
    auto* dialog =
        new InputSizesDialog(document_.snapshot().model(), fixed.empty() ? document_.project().feeding.dims : fixed,
                             !fixed.empty(), window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        Recipe recipe = document_.snapshot().recipe;
        recipe.dims = dialog->fixesExport() ? dialog->sizes() : DimensionSizes();
        document_.edit("Fix the Input Sizes", recipe);
        document_.setInputSizes(dialog->sizes());
    });
    dialog->open();
}

void FileActions::askAboutCode(PythonCode code, bool isFromRecipe) {
    code.python = chosenPython();
    auto* dialog = new PythonDialog(code, isFromRecipe, window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        rememberPython(dialog->code().python);
        document_.useCode(dialog->code());
    });
    if (isFromRecipe) connect(dialog, &QDialog::rejected, this, [this] { document_.useCode({}); });
    dialog->open();
}

void FileActions::askForSettings(SampleKind kind, SampleOptions options) {
    options.python = document_.project().python;
    auto* dialog = new SamplesDialog(document_.snapshot(), kind, options, window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { document_.acceptSamples(dialog->options()); });
    dialog->open();
}

void FileActions::showTask(const std::vector<TaskSetting>& settings) {
    auto* dialog = new TaskDialog(settings, document_.snapshot().recipe, document_.snapshot().feeds > 0, window_);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &TaskDialog::sampleSettingsWanted, &document_, &Document::reviseSamples);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        Recipe edited = document_.snapshot().recipe;
        edited.outputs = dialog->recipe().outputs;
        document_.edit("Change the Outputs", edited);
        document_.setTask(dialog->recipe().task);
    });
    dialog->open();
}

void FileActions::chooseLabels(bool ofTestSet, bool folder) {
    const Recipe& recipe = document_.snapshot().recipe;
    const QString samples = qt(ofTestSet ? recipe.data.testSamples : recipe.data.samples);
    const QString path = ask("Choose Labels", QFileInfo(samples).path(),
                             "Labels (*.txt *.csv *.tsv *.json *.jsonl *.npy *.npz *.h5);;All files (*)",
                             folder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    if (!path.isEmpty()) ofTestSet ? document_.chooseTestSet(samples, path) : document_.chooseLabels(path);
}

void FileActions::chooseCounterpart(Counterpart::Kind kind, bool folder) {
    QString filter = "Models, recipes and captures (*.onnx *.json *.h5 *.hdf5)";
    if (kind == Counterpart::Kind::Samples) filter = kSampleFilters;
    if (kind == Counterpart::Kind::Dump) filter = "NumPy, HDF5 and Polygraphy (*.npz *.h5 *.hdf5 *.json)";
    if (folder) filter.clear();
    const QString path = ask("Compare With", QFileInfo(suggest({})).path(), filter,
                             folder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    if (!path.isEmpty()) document_.compareWith({kind, nativePath(path)});
}

void FileActions::extractSelection() {
    QFileDialog dialog(window_, "Name a Folder for the Model and Its Samples", suggest("-part"));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    if (dialog.exec() == QDialog::Accepted) document_.extractSelection(dialog.selectedFiles().value(0));
}

void FileActions::exportRanges() {
    const QString path = ask("Export Ranges", suggest(".ranges.json"),
                             "JSON (*.json);;TensorRT calibration cache (*.cache)", QFileDialog::AnyFile, "json");
    if (!path.isEmpty()) document_.exportRanges(path);
}

void FileActions::saveOffer(const FileOffer& offer) {
    const QString path =
        ask(offer.title, suggest(offer.ending), offer.filters, QFileDialog::AnyFile, offer.ending.section('.', -1));
    try {
        if (!path.isEmpty()) document_.saveFile(path, offer.prepare(path));
    } catch (const std::exception& error) {
        emit document_.failed(qt(error.what()));
    }
}

bool FileActions::saveRecipe(bool asksForName) {
    QString path = document_.recipePath();
    if (asksForName || path.isEmpty())
        path = ask("Save Recipe", path.isEmpty() ? suggest(".recipe.json") : path, "Recipes (*.json)",
                   QFileDialog::AnyFile, "json");
    return !path.isEmpty() && document_.saveRecipe(path);
}

void FileActions::saveCapture() {
    CaptureDialog dialog(suggest(".h5"), document_.snapshot().run->keptFeeds.size(), window_);
    connect(&document_, &Document::captureSized, &dialog, &CaptureDialog::showSizes);
    document_.sizeCapture();
    if (dialog.exec() == QDialog::Accepted && document_.snapshot().run)
        document_.saveCapture(dialog.path(), dialog.feedsToKeep());
}

void FileActions::exportModel() {
    const Recipe& recipe = document_.snapshot().recipe;
    const QString kind = recipe.rules.empty() ? qt(nameOf(recipe.base)) : "mixed";
    ExportDialog dialog(document_.snapshot(),
                        suggest(QFileInfo(qt(recipe.data.model)).isDir() ? "-" + kind + "/" : "." + kind + ".onnx"),
                        {libraryOf(Runtime::OnnxRuntime), libraryOf(Runtime::OpenVino)}, window_);
    if (dialog.exec() != QDialog::Accepted) return;
    document_.edit("Change Export Options", dialog.recipe());
    rememberLibrary(dialog.runtime(), dialog.library());
    const RuntimeChoice runtime{dialog.runtime(), nativePath(dialog.library()), dialog.isThroughGenai()};
    document_.exportModel(dialog.path(), dialog.verifies() ? std::optional(runtime) : std::nullopt);
}

bool FileActions::mayDiscard() {
    if (document_.undoStack().isClean()) return true;
    const auto answer =
        QMessageBox::question(window_, "Unsaved Recipe", "The recipe has changes that are not saved. Save them?",
                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && saveRecipe(false));
}

}  // namespace ql
