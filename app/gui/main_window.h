#pragma once

#include <QFileSystemWatcher>
#include <QMainWindow>

#include "app/gui/document.h"

class QLabel;
class QStackedWidget;
class QComboBox;
class QToolButton;

namespace ql {

class AccuracyPanel;
class Banner;
class BlocksPanel;
class ComparePanel;
class DistributionsPanel;
class Drawer;
class FileActions;
class GraphPanel;
class Outline;
class Panel;
class StatusStrip;
class TensorPanel;
class Welcome;

/// Shows the document in every view, and hands the views' wishes to it.
class MainWindow : public QMainWindow {
public:
    MainWindow();
    ~MainWindow() override;

    Document& document() { return document_; }
    /// Whether anything is still to be computed or drawn.
    bool isBusy();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    /// The bottom area is the drawer.
    template <class T>
    T* addPanel(const QString& title, Qt::DockWidgetArea area);
    void buildPanels();
    void connectMessages();
    void connectDocument();
    void connectViews();
    void offerRecovered();
    void showDocument();
    void showSelection();
    void showPanels();
    void raisePanel(const QString& title);
    QDockWidget* dock(const QString& title) const;

    // In main_window_actions.cpp.
    QAction* addCommand(QMenu* menu, const QString& title, const QKeySequence& keys, const std::function<void()>& act,
                        bool needsModel = true);
    /// A submenu of choices of which one holds, in the order of their enumeration.
    QList<QAction*> addOneOf(QMenu* menu, size_t count, const std::function<QString(int)>& titleOf,
                             const std::function<void(int)>& choose);
    void buildActions();
    void buildFileMenu(QMenu* menu);
    /// The precisions, the targets, the range methods and the levels of recovery.
    void addChoices(QMenu* menu);
    void chooseFormat();
    void buildEditMenu(QMenu* menu);
    void buildViewMenu(QMenu* menu);
    void buildRunMenu(QMenu* menu);
    void buildAnalysisMenu(QMenu* menu);
    void buildHelpMenu(QMenu* menu);

    // In main_window_toolbar.cpp.
    void buildToolBar();
    void updateActions();

    Document document_;
    FileActions* files_;
    QFileSystemWatcher watcher_;
    QStringList recovered_;  // from a crash; offered at the start, and over the first file that opens

    Banner* banner_;
    Welcome* welcome_;
    GraphPanel* graph_;
    Drawer* drawer_;
    StatusStrip* status_;
    QStackedWidget* pages_;
    Outline* outline_ = nullptr;
    ComparePanel* compare_ = nullptr;
    AccuracyPanel* accuracy_ = nullptr;
    BlocksPanel* blocks_ = nullptr;
    DistributionsPanel* distributions_ = nullptr;
    TensorPanel* tensor_ = nullptr;
    std::map<QString, Panel*> panels_;  // by title
    QList<QAction*> panelSwitches_;
    QList<QDockWidget*> docks_;

    QList<QAction*> needingModel_, needingRun_, needingNodes_, needingTestSet_, precisions_, targets_, methods_,
        recoveries_;
    QAction *open_ = nullptr, *run_ = nullptr, *explore_ = nullptr, *tune_ = nullptr, *export_ = nullptr;
    QAction *labels_ = nullptr, *boxLabels_ = nullptr, *preprocessing_ = nullptr, *againstCpu_ = nullptr,
            *findings_ = nullptr;
    QAction *inputSizes_ = nullptr, *pinOther_ = nullptr, *blocksSwitch_ = nullptr;
    QList<QAction*> needingLanguageModel_;
    QToolButton *samples_, *device_, *target_;
    QComboBox* part_ = nullptr;
    QAction* partInBar_ = nullptr;
    QLabel* scope_ = nullptr;
};

}  // namespace ql
