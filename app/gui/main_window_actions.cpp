// MainWindow's menus and tool bar.
#include <QApplication>
#include <QDockWidget>
#include <QFileInfo>
#include <QLabel>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>

#include "app/gui/device_menu.h"
#include "app/gui/file_actions.h"
#include "app/gui/main_window.h"
#include "views/graph/graph_panel.h"
#include "views/tables/layers_table.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

QAction* MainWindow::addCommand(QMenu* menu, const QString& title, const QKeySequence& keys,
                                const std::function<void()>& act, bool needsModel) {
    QAction* action = menu->addAction(title, keys, this, act);
    if (!keys.isEmpty()) action->setToolTip(action->iconText() + " (" + keys.toString(QKeySequence::NativeText) + ")");
    if (needsModel) needingModel_ << action;
    return action;
}

void MainWindow::buildFileMenu(QMenu* menu) {
    open_ = addCommand(menu, "&Open…", QKeySequence::Open, [this] { files_->open(); }, false);
    QMenu* recent = menu->addMenu("Open &Recent");
    connect(menu, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& path : FileActions::recent())
            recent->addAction(QString(path).replace("&", "&&"), this, [this, path] { files_->openPath(path); });
        recent->setEnabled(!recent->isEmpty());
    });
    addCommand(menu, "Open the Sa&mple", {}, [this] { files_->openSample(); }, false);
    addCommand(menu, "Re&load", Qt::Key_F5, [this] { document_.reload(); });
    menu->addSeparator();
    addCommand(menu, "&Save Recipe", QKeySequence::Save, [this] { files_->saveRecipe(false); });
    addCommand(menu, "Save Recipe &As…", QKeySequence("Ctrl+Shift+S"), [this] { files_->saveRecipe(true); });
    saveCapture_ =
        addCommand(menu, "Save &Capture…", QKeySequence("Ctrl+Shift+H"), [this] { files_->saveCapture(); }, false);
    export_ = addCommand(menu, "&Export…", QKeySequence("Ctrl+E"), [this] { files_->exportModel(); });
    menu->addSeparator();
    addCommand(menu, "&Quit", QKeySequence("Ctrl+Q"), [this] { close(); }, false);
}

void MainWindow::buildEditMenu(QMenu* menu) {
    QAction* undo = document_.undoStack().createUndoAction(this, "&Undo");
    QAction* redo = document_.undoStack().createRedoAction(this, "&Redo");
    undo->setShortcuts(QKeySequence::Undo);
    redo->setShortcuts({QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")});
    menu->addActions({undo, redo});
    menu->addSeparator();
    addCommand(menu, "Select &All", QKeySequence::SelectAll, [this] { graph_->view().selectAll(); });
    addCommand(menu, "Select &None", QKeySequence("Ctrl+Shift+A"), [this] { document_.select({}); });
    addCommand(menu, "&Find…", QKeySequence::Find, [this] {
        layers_->parentWidget()->show();
        layers_->startSearch();
    });
    menu->addSeparator();
    for (int i = 0; i < std::ssize(kPrecisionNames); ++i) {
        const auto precision = static_cast<Precision>(i);
        precisions_ << addCommand(menu, precisionText(precision), Qt::Key_1 + i, [this, precision] {
            document_.setPrecision(precision);
            updateActions();
        });
        precisions_.back()->setCheckable(true);
    }
    graph_->view().addActions(precisions_);
    graph_->view().setContextMenuPolicy(Qt::ActionsContextMenu);
}

void MainWindow::buildViewMenu(QMenu* menu) {
    addCommand(menu, "Zoom &In", {}, [this] {
        graph_->view().zoomBy(1.25);
    })->setShortcuts({QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")});
    addCommand(menu, "Zoom &Out", QKeySequence::ZoomOut, [this] { graph_->view().zoomBy(0.8); });
    addCommand(menu, "&Fit", QKeySequence("Ctrl+0"), [this] { graph_->view().fit(); });
    menu->addSeparator();
    for (const QDockWidget* dock : docks_) {
        menu->addAction(dock->toggleViewAction());
        needingModel_ << dock->toggleViewAction();
    }
    menu->addSeparator();
    QAction* dark = addCommand(
        menu, "&Dark Theme", {},
        [this] {
            applyTheme(!theme().isDark);
            QSettings().setValue("dark", theme().isDark);
            if (document_.snapshot().open) showDocument();
        },
        false);
    dark->setCheckable(true);
    dark->setChecked(theme().isDark);
}

void MainWindow::buildActions() {
    buildFileMenu(menuBar()->addMenu("&File"));
    buildEditMenu(menuBar()->addMenu("&Edit"));
    buildViewMenu(menuBar()->addMenu("&View"));

    QMenu* running = menuBar()->addMenu("&Run");
    auto* samples = new QMenu(this);
    addCommand(samples, "Samples from a &File…", QKeySequence("Ctrl+D"),
               [this] { files_->chooseSamples(false, false); });
    addCommand(samples, "Samples from a Fol&der…", QKeySequence("Ctrl+Shift+D"),
               [this] { files_->chooseSamples(true, false); });
    addCommand(samples, "Random &Noise, for a First Look", {}, [this] { document_.chooseSamples("random"); });
    running->addActions(samples->actions());
    running->addSeparator();
    auto* devices = new DeviceMenu(document_, this);
    running->addMenu(devices);
    run_ = addCommand(running, "&Run", QKeySequence("Ctrl+R"),
                      [this] { document_.sampleCount() > 0 ? document_.run() : files_->chooseSamples(false, true); });
    addCommand(running, "&Cancel", QKeySequence("Ctrl+."), [this] { document_.jobs().cancel(); }, false);

    addCommand(
        menuBar()->addMenu("&Help"), "&About Quantlens", {},
        [this] {
            QMessageBox::about(this, "About Quantlens",
                               "Quantlens " + QApplication::applicationVersion() +
                                   "\n\nThe sample was trained on Fashion-MNIST, by Zalando Research (MIT licence).");
        },
        false);
    buildToolBar(samples, devices);
}

void MainWindow::buildToolBar(QMenu* samples, QMenu* devices) {
    QToolBar* bar = addToolBar("Tools");
    bar->setObjectName("tools");
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    bar->setToolButtonStyle(Qt::ToolButtonTextOnly);
    samples_ = new QToolButton;
    samples_->setMenu(samples);
    samples_->setPopupMode(QToolButton::InstantPopup);
    scope_ = plainLabel();
    scope_->setForegroundRole(QPalette::PlaceholderText);
    scope_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    scope_->setMinimumWidth(fontMetrics().horizontalAdvance("   Whole model: "));
    bar->addAction(open_);
    bar->addWidget(samples_);
    auto* device = new QToolButton;
    device->setMenu(devices);
    device->setPopupMode(QToolButton::InstantPopup);
    const auto nameDevice = [this, device] { device->setText("Device: " + document_.deviceName().toUpper() + "   "); };
    connect(&document_, &Document::deviceChanged, device, nameDevice);
    nameDevice();
    bar->addWidget(device);
    bar->addAction(run_);
    bar->addSeparator();
    bar->addWidget(scope_);
    bar->addActions(precisions_);
    bar->addSeparator();
    bar->addAction(export_);
    for (QToolButton* button : bar->findChildren<QToolButton*>()) button->setMinimumSize(58, 28);
}

void MainWindow::updateActions() {
    const Snapshot& snapshot = document_.snapshot();
    for (QAction* action : needingModel_) action->setEnabled(snapshot.open != nullptr);
    saveCapture_->setEnabled(snapshot.records != nullptr);
    samples_->setEnabled(snapshot.open != nullptr);
    const QString source = fontMetrics()
                               .elidedText(QFileInfo(qt(snapshot.recipe.samples)).fileName(), Qt::ElideMiddle, 200)
                               .replace("&", "&&");
    samples_->setText(document_.sampleCount() == 0
                          ? "Choose samples   "
                          : QString("Samples: %1 (%2)   ").arg(source).arg(document_.sampleCount()));
    if (!snapshot.open) return;
    const std::vector<NodeId>& nodes = document_.selection().nodes;
    const bool isWhole = document_.selectsWholeModel();
    scope_->setText(isWhole ? "Whole model: " : qt(countText(std::ssize(nodes), "node")) + ": ");
    for (int i = 0; i < precisions_.size(); ++i) {
        const auto precision = static_cast<Precision>(i);
        precisions_[i]->setChecked(isWhole ? snapshot.recipe.base == precision && snapshot.recipe.rules.empty()
                                           : std::ranges::all_of(nodes, [&](NodeId id) {
                                                 return snapshot.decisionOf(id).precision == precision;
                                             }));
    }
}

}  // namespace ql
