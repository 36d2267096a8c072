#pragma once

#include <QFileSystemWatcher>
#include <QMainWindow>

#include "app/gui/document.h"

class QLabel;
class QStackedWidget;
class QToolButton;

namespace ql {

class Banner;
class FileActions;
class GraphPanel;
class HistogramPanel;
class Inspector;
class LayersTable;
class StatusStrip;
class Welcome;

/// Shows the document in every view, and hands the views' wishes to it.
class MainWindow : public QMainWindow {
public:
    MainWindow();
    ~MainWindow() override;

    Document& document() { return document_; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void buildPanels();
    void connectDocument();
    void connectViews();
    void showDocument();
    void showSelection();
    void showPanels();

    // In main_window_actions.cpp.
    QAction* addCommand(QMenu* menu, const QString& title, const QKeySequence& keys, const std::function<void()>& act,
                        bool needsModel = true);
    void buildActions();
    void buildFileMenu(QMenu* menu);
    void buildEditMenu(QMenu* menu);
    void buildViewMenu(QMenu* menu);
    void buildToolBar(QMenu* samples, QMenu* devices);
    void updateActions();

    Document document_;
    FileActions* files_;
    QFileSystemWatcher watcher_;

    Banner* banner_;
    Welcome* welcome_;
    GraphPanel* graph_;
    Inspector* inspector_;
    HistogramPanel* histogram_;
    LayersTable* layers_;
    StatusStrip* status_;
    QStackedWidget* pages_;
    QList<QDockWidget*> docks_;

    QList<QAction*> needingModel_, precisions_;
    QAction *open_ = nullptr, *run_ = nullptr, *export_ = nullptr, *saveCapture_ = nullptr;
    QToolButton* samples_ = nullptr;
    QLabel* scope_ = nullptr;
};

}  // namespace ql
