// MainWindow's menus.
#include <QApplication>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QToolButton>

#include "app/gui/device_menu.h"
#include "app/gui/file_actions.h"
#include "app/gui/main_window.h"
#include "app/gui/manual_window.h"
#include "app/gui/places.h"
#include "core/model/tracing.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/targets/target.h"
#include "views/controls.h"
#include "views/dialogs/format_dialog.h"
#include "views/graph/graph_panel.h"
#include "views/graph/scene_file.h"
#include "views/panels/accuracy_panel.h"
#include "views/panels/blocks_panel.h"
#include "views/panels/compare_panel.h"
#include "views/panels/outline.h"
#include "views/panels/tensor_panel.h"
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
    addCommand(menu, "Open a Model's &Folder…", {}, [this] { files_->openFolder(); }, false);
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
    needingRun_ << addCommand(
        menu, "Save &Capture…", QKeySequence("Ctrl+Shift+H"), [this] { files_->saveCapture(); }, false);
    addCommand(menu, "Save the &Graph as a Picture…", QKeySequence("Ctrl+Shift+G"), [this] {
        if (!graph_->view().scene()) return;
        files_->saveOffer({"Save the Graph", ".svg", "SVG drawings (*.svg);;PNG pictures (*.png)",
                           [scene = graph_->view().scene(), tint = graph_->view().tint()](const QString& path) {
                               return [=] { return sceneFile(*scene, tint, path); };
                           }});
    });
    menu->addSeparator();
    export_ = addCommand(menu, "&Export…", QKeySequence("Ctrl+E"), [this] { files_->exportModel(); });
    needingRun_ << addCommand(menu, "Export Ra&nges…", {}, [this] { files_->exportRanges(); }, false);
    needingNodes_ << addCommand(
        menu, "Cut O&ut the Selection…", QKeySequence("Ctrl+Shift+X"), [this] { files_->extractSelection(); }, false);
    menu->addSeparator();
    addCommand(menu, "&Quit", QKeySequence("Ctrl+Q"), [this] { close(); }, false);
}

void MainWindow::addChoices(QMenu* menu) {
    for (int i = 0; i < std::ssize(kPrecisionNames); ++i) {
        const auto precision = static_cast<Precision>(i);
        precisions_ << addCommand(menu, precisionText(precision), Qt::Key_1 + i, [this, precision] {
            document_.setFormat(precision);
            updateActions();
        });
        precisions_.back()->setCheckable(true);
        precisions_.back()->setIconText(precisionText(precision));
    }
    addCommand(menu, "For&mat…", Qt::Key_0, [this] { chooseFormat(); });
    target_->menu()->setTitle("Tar&get");
    menu->addMenu(target_->menu());
    targets_ = addOneOf(
        target_->menu(), kTargetNames.size(), [](int i) { return qt(rulesOf(static_cast<Target>(i)).title); },
        [this](int i) {
            document_.edit("Change Target", withTarget(document_.snapshot().recipe, static_cast<Target>(i)));
        });
    methods_ = addOneOf(
        menu->addMenu("Range Met&hod"), kMethodNames.size(), [](int i) { return methodText(static_cast<Method>(i)); },
        [this](int i) {
            document_.edit("Change Method", withMethod(document_.snapshot().recipe, static_cast<Method>(i)));
        });
    recoveries_ = addOneOf(
        menu->addMenu("Reco&very"), kRecoveryNames.size(), [](int i) { return recoveryText(static_cast<Recovery>(i)); },
        [this](int i) {
            document_.edit("Change Recovery", withRecovery(document_.snapshot().recipe, static_cast<Recovery>(i)));
        });
}

void MainWindow::chooseFormat() {
    const Snapshot& snapshot = document_.snapshot();
    const std::vector<NodeId>& nodes = document_.selection().nodes;
    Recipe recipe = snapshot.recipe;
    Format given = recipe.base;
    if (!document_.selectsWholeModel()) {
        const Decision& decision = snapshot.decisionOf(nodes.back());
        given = decision.isExplicit ? decision.ruleFormat : decision.precision;
    } else if (const auto own = recipe.formats.extract(recipe.base)) {
        given = own.mapped();
    }
    const QString subject = document_.selectsWholeModel() ? "the Whole Model" : qt(countText(nodes.size(), "Node"));
    auto* dialog = new FormatDialog(subject, given, recipe, this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QDialog::accepted, this, [this, dialog] { document_.setFormat(dialog->format()); });
    dialog->open();
}

QList<QAction*> MainWindow::addOneOf(QMenu* menu, size_t count, const std::function<QString(int)>& titleOf,
                                     const std::function<void(int)>& choose) {
    for (int i = 0; i < static_cast<int>(count); ++i)
        addCommand(menu, titleOf(i), {}, [this, choose, i] {
            choose(i);
            updateActions();
        })->setCheckable(true);
    return menu->actions();
}

void MainWindow::buildEditMenu(QMenu* menu) {
    QAction* undo = document_.undoStack().createUndoAction(this, "&Undo");
    QAction* redo = document_.undoStack().createRedoAction(this, "&Redo");
    undo->setShortcuts(QKeySequence::Undo);
    redo->setShortcuts({QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")});
    menu->addActions({undo, redo});
    menu->addSeparator();
    addCommand(menu, "Select &All", QKeySequence::SelectAll, [this] {
        if (!graph_->view().scene()) return;
        const OpenModel& open = *document_.snapshot().open;
        std::vector<NodeId> nodes = open.scopes.nodesIn(Scopes::rootOf(graph_->view().scene()->options.diagram.graph));
        std::ranges::reverse(nodes);
        document_.select(Selection::of(std::move(nodes), open));
    });
    addCommand(menu, "Select &None", QKeySequence("Ctrl+Shift+A"), [this] { document_.select({}); });
    const auto choose = [this](std::vector<NodeId> nodes) {
        if (!nodes.empty()) document_.select(Selection::of(std::move(nodes), *document_.snapshot().open));
    };
    for (const auto& [title, keys, how] : {std::tuple("Select &Producers", "Ctrl+Up", Trace::Producers),
                                           {"Select &Consumers", "Ctrl+Down", Trace::Consumers},
                                           {"Select Everything Up&stream", "Ctrl+Shift+Up", Trace::Upstream},
                                           {"Select Everything &Downstream", "Ctrl+Shift+Down", Trace::Downstream},
                                           {"Select Everything Bet&ween", "Ctrl+Shift+W", Trace::Between},
                                           {"Select the Same &Operator", "Ctrl+T", Trace::SameOperator}}) {
        needingNodes_ << addCommand(
            menu, title, QKeySequence(keys),
            [this, choose, how] {
                const OpenModel& open = *document_.snapshot().open;
                choose(trace(*open.model, open.uses, open.constant, document_.selection().nodes, how));
            },
            false);
    }
    needingNodes_ << addCommand(
        menu, "Select the &Block", QKeySequence("Ctrl+G"),
        [this, choose] {
            const Scopes& scopes = document_.snapshot().open->scopes;
            const std::vector<NodeId>& nodes = document_.selection().nodes;
            ScopeId scope = scopes.of[nodes.back()];
            while (scope.valid() && scopes[scope].size <= std::ssize(nodes) && scopes[scope].parent.valid())
                scope = scopes[scope].parent;
            if (!scope.valid()) return;
            std::vector<NodeId> block = scopes.nodesIn(scope);
            std::ranges::stable_partition(block,
                                          [&](NodeId id) { return id != nodes.back(); });  // the view stays there
            choose(std::move(block));
        },
        false);
    needingNodes_ << addCommand(
        menu, "Select in &Every Block", QKeySequence("Ctrl+Shift+B"),
        [this, choose] { choose(document_.snapshot().open->repeats.inEveryBlock(document_.selection().nodes)); },
        false);
    addCommand(menu, "&Find…", QKeySequence::Find, [this] {
        raisePanel("Outline");
        outline_->startSearch();
    });
    menu->addSeparator();
    addChoices(menu);
    blocks_->offerChoices(precisions_);
    for (const QList<QAction*>& group : {precisions_, needingNodes_, graph_->viewActions().mid(2, 2)}) {
        graph_->view().addActions(group);
        graph_->view().addAction(QString())->setSeparator(true);
    }
    graph_->view().setContextMenuPolicy(Qt::ActionsContextMenu);
}

void MainWindow::buildViewMenu(QMenu* menu) {
    addCommand(menu, "Zoom &In", {}, [this] {
        graph_->view().zoomBy(1.25);
    })->setShortcuts({QKeySequence("Ctrl++"), QKeySequence("Ctrl+=")});
    addCommand(menu, "Zoom &Out", QKeySequence::ZoomOut, [this] { graph_->view().zoomBy(0.8); });
    addCommand(menu, "&Fit", QKeySequence("Ctrl+0"), [this] { graph_->view().fit(); });
    menu->addSeparator();
    menu->addActions(graph_->viewActions());
    menu->addSeparator();
    menu->addActions(panelSwitches_);
    needingModel_ << panelSwitches_;
    for (int key = 0; QAction* action : panelSwitches_.mid(docks_.size()))
        action->setShortcut(Qt::AltModifier | static_cast<Qt::Key>(Qt::Key_0 + ++key % 10));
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

void MainWindow::buildRunMenu(QMenu* menu) {
    QMenu* samples = samples_->menu();
    addCommand(samples, "Samples from a &File…", QKeySequence("Ctrl+D"),
               [this] { files_->chooseSamples(false, false); });
    addCommand(samples, "Samples, Pictures or Clips from a Fol&der…", QKeySequence("Ctrl+Shift+D"),
               [this] { files_->chooseSamples(true, false); });
    addCommand(samples, "Random &Noise, for a First Look", {}, [this] { document_.chooseSamples("random"); });
    preprocessing_ = addCommand(samples, "Settings and &Preview…", {}, [this] { document_.reviseSamples(); }, false);
    inputSizes_ =
        addCommand(samples, "Input Si&zes…", QKeySequence("Ctrl+I"), [this] { files_->chooseInputSizes(); }, false);
    addCommand(samples, "Tas&k…", QKeySequence("Ctrl+Shift+K"), [this] { document_.describeTask(); });
    addCommand(samples, "Metric and Samples from P&ython…", {}, [this] { files_->chooseCode(); });
    labels_ = addCommand(samples, "&Labels…", {}, [this] { files_->chooseLabels(false); }, false);
    boxLabels_ = addCommand(
        samples, "Labels from a Folder of YOLO's…", {}, [this] { files_->chooseLabels(false, true); }, false);
    QMenu* test = accuracy_->menu();
    test->setTitle("&Test Set");
    for (const bool folder : {false, true})
        addCommand(test, folder ? "From a Fol&der…" : "From a &File…", {}, [this, folder] {
            raisePanel("Accuracy");
            files_->chooseTestSet(folder);
        });
    needingTestSet_ << addCommand(
                           test, "&Labels…", {}, [this] { files_->chooseLabels(true); }, false)
                    << addCommand(
                           test, "Labels from a Folder of &YOLO's…", {}, [this] { files_->chooseLabels(true, true); },
                           false)
                    << addCommand(test, "&None", {}, [this] { document_.chooseTestSet({}); }, false);
    samples->addMenu(test);
    menu->addActions(samples->actions());
    menu->addSeparator();
    device_->setMenu(new DeviceMenu(document_, this));
    menu->addMenu(device_->menu());
    run_ = addCommand(menu, "&Run", QKeySequence("Ctrl+R"), [this] {
        document_.snapshot().feeds > 0 ? document_.run() : files_->chooseSamples(false, true);
    });
    addCommand(menu, "&Cancel", QKeySequence("Ctrl+."), [this] { document_.jobs().cancel(); }, false);
}

void MainWindow::buildAnalysisMenu(QMenu* menu) {
    using Kind = Counterpart::Kind;
    const auto inPanel = [this](const QString& title, const std::function<void()>& act) {
        return [=, this] {
            raisePanel(title);
            act();
        };
    };
    QMenu* against = compare_->menu();
    against->setTitle("&Compare With");
    addCommand(against, "This &Recipe", {}, inPanel("Compare", [this] { document_.compareWith({}); }));
    addCommand(against, "Another &Model, Recipe or Capture…", QKeySequence("Ctrl+Shift+O"),
               inPanel("Compare", [this] { files_->chooseCounterpart(Kind::File); }));
    addCommand(against, "Other Samples from a &File…", {},
               inPanel("Compare", [this] { files_->chooseCounterpart(Kind::Samples); }));
    addCommand(against, "Other Samples from a Fol&der…", QKeySequence("Ctrl+Shift+C"),
               inPanel("Compare", [this] { files_->chooseCounterpart(Kind::Samples, true); }));
    addCommand(against, "Another Program's &Activations from a File…", QKeySequence("Ctrl+Shift+I"),
               inPanel("Compare", [this] { files_->chooseCounterpart(Kind::Dump); }));
    addCommand(against, "Another Program's Activations from a F&older…", QKeySequence("Ctrl+Shift+U"),
               inPanel("Compare", [this] { files_->chooseCounterpart(Kind::Dump, true); }));
    for (const Runtime runtime : {Runtime::OnnxRuntime, Runtime::OpenVino})
        addCommand(against, "This Recipe in " + qt(titleOf(runtime)), {}, inPanel("Compare", [this, runtime] {
                       document_.compareWith({Kind::Runtime, nativePath(libraryOf(runtime)), runtime});
                   }));
    againstCpu_ =
        addCommand(against, "The &CPU", {}, inPanel("Compare", [this] { document_.compareWith({Kind::Cpu}); }), false);
    menu->addMenu(against);
    addCommand(menu, "&Jump to the First Difference", QKeySequence("Ctrl+J"),
               inPanel("Compare", [this] { compare_->jump(); }));
    const auto pinning = [this](bool ofOtherRun) {
        return [this, ofOtherRun] {
            raisePanel("Tensor");
            tensor_->pin(ofOtherRun);
        };
    };
    addCommand(tensor_->pinMenu(), "&Pin the Histogram", QKeySequence("Ctrl+P"), pinning(false));
    pinOther_ = addCommand(tensor_->pinMenu(), "Pin the &Other Run's Histogram", QKeySequence("Ctrl+Alt+P"),
                           pinning(true), false);
    menu->addActions(tensor_->pinMenu()->actions());
    addCommand(menu, "Rank by &Sensitivity", QKeySequence("Ctrl+Shift+R"),
               inPanel("Sensitivity", [this] { document_.rankSensitivity(document_.snapshot().precisionToRank()); }));
    explore_ = addCommand(menu, "&Explore", QKeySequence("Ctrl+Shift+E"),
                          inPanel("Attempts", [this] { document_.explore(); }));
    tune_ = addCommand(menu, "&Tune…", QKeySequence("Ctrl+Shift+T"),
                       inPanel("Tune", [this] { findChild<QWidget*>("limit")->setFocus(Qt::TabFocusReason); }));
    addCommand(menu, "&Accuracy", QKeySequence("Ctrl+Shift+Y"), inPanel("Accuracy", [] {}));
    addCommand(menu, "&Findings", QKeySequence("Ctrl+Shift+F"), inPanel("Findings", [] {}));
    needingLanguageModel_ << addCommand(
        menu, "&Generate Text…", QKeySequence("Ctrl+Shift+P"),
        inPanel("Generate", [this] { findChild<QWidget*>("prompt")->setFocus(Qt::TabFocusReason); }));
}

void MainWindow::buildHelpMenu(QMenu* menu) {
    const auto showing = [this](const QString& page) {
        return [this, page] {
            auto* manual = static_cast<ManualWindow*>(findChild<QDialog*>("manual"));
            if (manual == nullptr) (manual = new ManualWindow(*menuBar(), this))->setObjectName("manual");
            manual->showPage(page);
        };
    };
    addCommand(menu, "&Manual", Qt::Key_F1, showing("window.md"), false);
    addCommand(menu, "&Shortcuts", QKeySequence("Ctrl+/"), showing(ManualWindow::kShortcuts), false);
    addCommand(
        menu, "&About Quantlens", {},
        [this] {
            QMessageBox::about(this, "About Quantlens",
                               "Quantlens " + QApplication::applicationVersion() +
                                   "\n\nThe sample was trained on Fashion-MNIST, by Zalando Research (MIT licence).");
        },
        false);
}

void MainWindow::buildActions() {
    buildFileMenu(menuBar()->addMenu("&File"));
    buildEditMenu(menuBar()->addMenu("&Edit"));
    buildViewMenu(menuBar()->addMenu("&View"));
    buildRunMenu(menuBar()->addMenu("&Run"));
    buildAnalysisMenu(menuBar()->addMenu("&Analyse"));
    buildHelpMenu(menuBar()->addMenu("&Help"));
    buildToolBar();
}

}  // namespace ql
