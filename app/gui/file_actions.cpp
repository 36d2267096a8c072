#include "app/gui/file_actions.h"

#include <QMessageBox>
#include <QSettings>

#include "views/dialogs/export_dialog.h"

namespace ql {

FileActions::FileActions(Document& document, QWidget* window) : QObject(window), document_(document), window_(window) {
    connect(&document, &Document::opened, this, [this](const QString& path) {
        constexpr int kMostRecent = 6;
        if (QFileInfo(path).path() == sampleFolder_) return;
        QStringList paths = recent();
        paths.removeAll(path);
        QSettings().setValue("recent", (QStringList(path) + paths).mid(0, kMostRecent));
    });
}

QStringList FileActions::recent() { return QSettings().value("recent").toStringList(); }

QString FileActions::ask(const QString& title, const QString& start, const QString& filter, QFileDialog::FileMode mode,
                         const QString& suffix) {
    QFileDialog dialog(window_, title, start, filter);
    dialog.setFileMode(mode);
    dialog.setDefaultSuffix(suffix);
    dialog.setAcceptMode(suffix.isEmpty() ? QFileDialog::AcceptOpen : QFileDialog::AcceptSave);
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

QString FileActions::suggest(const QString& ending) const {
    const QFileInfo model(qt(document_.snapshot().model().path));
    return (model.path() == sampleFolder_ ? QDir::homePath() + "/sample"
                                          : model.dir().filePath(model.completeBaseName())) +
           ending;
}

void FileActions::open() {
    const QString path = ask("Open", QFileInfo(recent().value(0)).path(),
                             "Models and recipes (*.onnx *.json);;All files (*)", QFileDialog::ExistingFile);
    if (!path.isEmpty()) openPath(path);
}

void FileActions::openPath(const QString& path) {
    if (mayDiscard()) document_.open(path);
}

void FileActions::openSample() {
    if (!mayDiscard()) return;
    try {
        sampleFolder_ = unpackSample();
        document_.open(sampleFolder_ + "/model.onnx", sampleFolder_ + "/images.npz");
    } catch (const std::exception& error) {
        emit document_.failed(qt(error.what()));
    }
}

void FileActions::chooseSamples(bool folder, bool thenRuns) {
    const QString path =
        ask("Choose Samples", QFileInfo(suggest({})).path(), folder ? "" : "NumPy arrays (*.npz *.npy);;All files (*)",
            folder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    if (!path.isEmpty()) document_.chooseSamples(path, thenRuns);
}

bool FileActions::saveRecipe(bool asksForName) {
    QString path = document_.recipePath();
    if (asksForName || path.isEmpty())
        path = ask("Save Recipe", path.isEmpty() ? suggest(".recipe.json") : path, "Recipes (*.json)",
                   QFileDialog::AnyFile, "json");
    return !path.isEmpty() && document_.saveRecipe(path);
}

void FileActions::saveCapture() {
    const QString path = ask("Save Capture", suggest(".h5"), "Captures (*.h5)", QFileDialog::AnyFile, "h5");
    if (!path.isEmpty()) document_.saveCapture(path);
}

void FileActions::exportModel() {
    const Recipe& recipe = document_.snapshot().recipe;
    ExportDialog dialog(document_.snapshot(),
                        suggest(qt(text(".", recipe.rules.empty() ? nameOf(recipe.base) : "mixed", ".onnx"))), window_);
    if (dialog.exec() != QDialog::Accepted) return;
    document_.edit("Change Export Options", dialog.recipe());
    document_.exportModel(dialog.path());
}

bool FileActions::mayDiscard() {
    if (document_.undoStack().isClean()) return true;
    const auto answer =
        QMessageBox::question(window_, "Unsaved Recipe", "The recipe has changes that are not saved. Save them?",
                              QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && saveRecipe(false));
}

}  // namespace ql
