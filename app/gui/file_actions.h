#pragma once

#include <QFileDialog>

#include "app/gui/document.h"
#include "views/panel.h"

namespace ql {

/// Asks the user for files, and hands them to the document.
class FileActions : public QObject {
public:
    FileActions(Document& document, QWidget* window);

    static QStringList recent();
    static void remember(const QString& path);

    void open();
    void openFolder();
    void openPath(const QString& path);
    void openSample();
    void chooseSamples(bool folder, bool thenRuns);
    void chooseLabels(bool ofTestSet, bool folder = false);
    void chooseTestSet(bool folder);
    void chooseCode();
    void chooseInputSizes();
    /// Another model, recipe or capture, or other samples.
    void chooseCounterpart(Counterpart::Kind kind, bool folder = false);
    bool saveRecipe(bool asksForName);
    void saveCapture();
    void exportModel();
    void exportRanges();
    void extractSelection();
    void saveOffer(const FileOffer& offer);

    /// Asks, if the recipe has unsaved edits.
    bool mayDiscard();

private:
    void askForSettings(SampleKind kind, SampleOptions options);
    void askAboutCode(PythonCode code, bool isFromRecipe);
    void showTask(const std::vector<TaskSetting>& settings);
    QString askForSamples(const QString& title, bool folder);
    /// Empty if the user cancels. With a suffix, the file is one to write.
    QString ask(const QString& title, const QString& start, const QString& filter, QFileDialog::FileMode mode,
                const QString& suffix = {});

    /// The model's name with another ending, beside the model; for the sample, in the home folder.
    QString suggest(const QString& ending) const;

    Document& document_;
    QWidget* window_;
    QString sampleFolder_;
};

}  // namespace ql
