#include "app/gui/main_window.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QDragEnterEvent>
#include <QFileInfo>
#include <QGuiApplication>
#include <QLineEdit>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QStyleHints>
#include <QToolButton>

#include "app/gui/file_actions.h"
#include "app/gui/places.h"
#include "core/analysis/evaluation_html.h"
#include "core/model/operators.h"
#include "core/samples/folders.h"
#include "views/controls.h"
#include "views/dialogs/verify_dialog.h"
#include "views/graph/graph_panel.h"
#include "views/panels/accuracy_panel.h"
#include "views/panels/attempts_panel.h"
#include "views/panels/banner.h"
#include "views/panels/blocks_panel.h"
#include "views/panels/compare_panel.h"
#include "views/panels/distributions_panel.h"
#include "views/panels/drawer.h"
#include "views/panels/findings_panel.h"
#include "views/panels/generate_panel.h"
#include "views/panels/inspector.h"
#include "views/panels/outline.h"
#include "views/panels/sensitivity_panel.h"
#include "views/panels/status_strip.h"
#include "views/panels/tensor_panel.h"
#include "views/panels/tune_panel.h"
#include "views/panels/welcome.h"
#include "views/plots/by_sample_page.h"
#include "views/plots/histogram_page.h"
#include "views/tables/layers_table.h"
#include "views/theme.h"

namespace ql {
namespace {

constexpr int kDockLayoutVersion = 4;

/// The cause of a banner that no job raised. It lasts until the next edit or run.
constexpr int kLastAction = -1;
constexpr int kOpening = static_cast<int>(Lane::Open);

}  // namespace

MainWindow::MainWindow()
    : files_(new FileActions(document_, this)),
      banner_(new Banner),
      welcome_(new Welcome),
      graph_(new GraphPanel),
      drawer_(new Drawer(graph_)),
      status_(new StatusStrip),
      pages_(new QStackedWidget),
      samples_(menuButton({})),
      device_(menuButton({})),
      target_(menuButton({})) {
    const QSettings settings;
    applyTheme(settings.value("dark", QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark).toBool());
    setWindowIcon(QIcon(":/quantlens.svg"));
    setWindowTitle("Quantlens");
    setAcceptDrops(true);
    recovered_ = Workspace::salvage();
    for (const QString& path : recovered_) FileActions::remember(path);
    buildPanels();
    buildActions();
    for (QLineEdit* field : findChildren<QLineEdit*>()) {
        field->installEventFilter(this);
        field->parent()->installEventFilter(this);  // which may be a spin box
    }
    connectMessages();
    connectDocument();
    connectViews();
    if (!restoreGeometry(settings.value("geometry").toByteArray()))
        resize(QSize(1600, 1000).boundedTo(screen()->availableSize() - QSize(16, 48)));
    updateActions();
    offerRecovered();
}

MainWindow::~MainWindow() {
    for (QDockWidget* each : docks_) delete each;  // hiding one shows the next, which would ask the document
}

void MainWindow::offerRecovered() {
    if (recovered_.isEmpty()) return;
    banner_->say(Banner::Kind::Warning, kOpening,
                 "Quantlens ended with a recipe unsaved. It is now among the recent files, as " +
                     QFileInfo(recovered_.last()).fileName(),
                 "Open it", [this, path = recovered_.last()] { files_->openPath(path); });
}

bool MainWindow::isBusy() { return document_.jobs().isBusy() || graph_->isBusy() || distributions_->isBusy(); }

template <class T>
T* MainWindow::addPanel(const QString& title, Qt::DockWidgetArea area) {
    auto* panel = new T;
    panels_[title] = panel;
    connect(panel, &Panel::selected, &document_, &Document::select);
    connect(panel, &Panel::fileOffered, files_, &FileActions::saveOffer);
    if (area == Qt::BottomDockWidgetArea) {
        panelSwitches_ << drawer_->add(title, panel);
        return panel;
    }
    auto* added = new QDockWidget(title);
    added->setObjectName(title);
    added->setWidget(panel);
    addDockWidget(area, added);
    added->hide();
    docks_ << added;
    panelSwitches_ << added->toggleViewAction();
    return panel;
}

QDockWidget* MainWindow::dock(const QString& title) const {
    return findChild<QDockWidget*>(title, Qt::FindDirectChildrenOnly);
}

void MainWindow::raisePanel(const QString& title) {
    if (drawer_->holds(panels_.at(title))) return drawer_->open(panels_.at(title));
    dock(title)->show();
    dock(title)->raise();
}

void MainWindow::buildPanels() {
    pages_->addWidget(welcome_);
    pages_->addWidget(drawer_);
    welcome_->showRecent(FileActions::recent());
    auto* centre = new QWidget;
    auto* column = new QVBoxLayout(centre);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(banner_);
    column->addWidget(pages_, 1);
    setCentralWidget(centre);
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    statusBar()->addWidget(status_, 1);

    outline_ = addPanel<Outline>("Outline", Qt::LeftDockWidgetArea);
    auto* inspector = addPanel<Inspector>("Properties", Qt::RightDockWidgetArea);
    tensor_ = addPanel<TensorPanel>("Tensor", Qt::RightDockWidgetArea);
    drawer_->addQuestion("What's in it?");
    addPanel<LayersTable>("Layers", Qt::BottomDockWidgetArea);
    distributions_ = addPanel<DistributionsPanel>("Distributions", Qt::BottomDockWidgetArea);
    blocks_ = addPanel<BlocksPanel>("Blocks", Qt::BottomDockWidgetArea);
    blocksSwitch_ = panelSwitches_.back();
    drawer_->addQuestion("What's lost?");
    accuracy_ = addPanel<AccuracyPanel>("Accuracy", Qt::BottomDockWidgetArea);
    auto* generate = addPanel<GeneratePanel>("Generate", Qt::BottomDockWidgetArea);
    needingLanguageModel_ << panelSwitches_.back();
    drawer_->addQuestion("Where?");
    auto* findings = addPanel<FindingsPanel>("Findings", Qt::BottomDockWidgetArea);
    findings_ = panelSwitches_.back();
    auto* sensitivity = addPanel<SensitivityPanel>("Sensitivity", Qt::BottomDockWidgetArea);
    compare_ = addPanel<ComparePanel>("Compare", Qt::BottomDockWidgetArea);
    drawer_->addQuestion("What's best?");
    auto* tune = addPanel<TunePanel>("Tune", Qt::BottomDockWidgetArea);
    auto* attempts = addPanel<AttemptsPanel>("Attempts", Qt::BottomDockWidgetArea);
    graph_->addToBar(dock("Outline")->toggleViewAction());

    connect(accuracy_, &AccuracyPanel::measureChosen, this, [this](Measure measure) {
        Task task = document_.snapshot().recipe.task;
        task.measure = measure;
        document_.setTask(task);
    });
    connect(attempts, &AttemptsPanel::explorationWanted, &document_, &Document::explore);
    connect(attempts, &AttemptsPanel::nameChosen, &document_, &Document::nameAttempt);
    connect(attempts, &AttemptsPanel::recipeChosen, this,
            [this](const Recipe& recipe) { document_.edit("Adopt Attempt", recipe); });
    connect(blocks_, &BlocksPanel::rankingWanted, &document_, &Document::rankSensitivity);
    connect(compare_, &ComparePanel::calibrationOnBothWanted, &document_, &Document::calibrateOnBoth);
    connect(findings, &FindingsPanel::gainsWanted, &document_, &Document::measureRemedies);
    connect(generate, &GeneratePanel::generationWanted, &document_, &Document::generate);
    connect(inspector, &Inspector::precisionChosen, &document_, &Document::setFormat);
    connect(inspector, &Inspector::formatWanted, this, &MainWindow::chooseFormat);
    connect(tensor_, &TensorPanel::valuesWanted, &document_, &Document::readValues);
    connect(&document_, &Document::valuesRead, tensor_, &TensorPanel::takeValues);
    connect(&tensor_->histogram(), &HistogramPage::rangeChosen, &document_, &Document::setRange);
    connect(tensor_, &TensorPanel::pinned, this, [this](const QString& title, const Statistics& statistics) {
        raisePanel("Distributions");
        distributions_->pin(title, statistics);
    });
    BySamplePage* bySample = &distributions_->bySample();
    connect(bySample, &BySamplePage::rangesWanted, &document_, &Document::readRangesBySample);
    connect(&document_, &Document::rangesBySampleRead, bySample, &BySamplePage::takeRanges);
    connect(bySample, &BySamplePage::sampleChosen, this, [this](uint64_t feed) {
        raisePanel("Tensor");
        tensor_->openSample(feed);
    });
    connect(sensitivity, &SensitivityPanel::rankingWanted, &document_, &Document::rankSensitivity);
    connect(tune, &TunePanel::tuningWanted, this, [this](TuneOptions options) {
        options.runtime.library = nativePath(libraryOf(options.runtime.kind));
        document_.tune(options);
    });
    connect(tune, &TunePanel::recipeChosen, this,
            [this](const Recipe& recipe) { document_.edit("Apply Recipe", recipe); });
    connect(findings, &FindingsPanel::remedyChosen, this, [this](const Finding& finding) {
        if (finding.wantsOtherSamples) return samples_->showMenu();
        const Snapshot& now = document_.snapshot();
        document_.edit(qt(finding.remedy), remedied(now.recipe, finding, now.open->groups, now.open->labels));
    });
}

/// The docks appear with the first model.
void MainWindow::showPanels() {
    // In a window that is narrower than this many pixels, the outline starts closed.
    constexpr int kRoomForOutline = 1600;
    if (pages_->currentWidget() == drawer_) return;
    pages_->setCurrentWidget(drawer_);
    for (QDockWidget* each : docks_) each->show();
    if (!restoreState(QSettings().value("docks").toByteArray(), kDockLayoutVersion)) {
        resizeDocks({dock("Outline"), dock("Tensor")}, {std::max(220, width() / 7), std::max(350, width() / 4)},
                    Qt::Horizontal);
        resizeDocks({dock("Properties"), dock("Tensor")}, {height() * 28 / 100, height() * 62 / 100}, Qt::Vertical);
        dock("Outline")->setVisible(width() >= kRoomForOutline);
    }
    layout()->activate();  // so that the graph knows its room before it places its camera
    centralWidget()->layout()->activate();
    drawer_->refresh();
    graph_->layout()->activate();
}

/// A message goes when the work that raised it is done again or dropped, and with the next edit.
void MainWindow::connectMessages() {
    for (const auto& [signal, kind] : {std::pair(&Document::succeeded, Banner::Kind::Done),
                                       {&Document::warned, Banner::Kind::Warning},
                                       {&Document::failed, Banner::Kind::Error}})
        connect(&document_, signal, this, [this, kind](const QString& message) {
            const std::optional<Lane> lane = kind == Banner::Kind::Done ? std::nullopt : document_.jobs().speaker();
            banner_->say(kind, lane ? static_cast<int>(*lane) : kLastAction, message);
        });
    connect(&document_.jobs(), &Jobs::superseded, this, [this](Lane lane) {
        banner_->withdraw(static_cast<int>(lane));
        if (lane == Lane::Run) banner_->withdraw(kLastAction);
    });
    connect(&document_.undoStack(), &QUndoStack::indexChanged, banner_, &Banner::withdrawUnlessOffering);
}

void MainWindow::connectDocument() {
    connect(&document_, &Document::changed, this, &MainWindow::showDocument);
    connect(&document_, &Document::selectionChanged, this, &MainWindow::showSelection);
    connect(&document_.jobs(), &Jobs::progressed, status_, &StatusStrip::showProgress);
    connect(&document_.undoStack(), &QUndoStack::cleanChanged, this,
            [this](bool isClean) { setWindowModified(!isClean); });
    connect(&document_, &Document::verified, this,
            [this](const QString& path, const Verification& result, const Recipe& recipe) {
                const FileOffer report{"Save the Report", ".verified.html", "The report (*.html)", [=](const QString&) {
                                           return [=] { return verificationPage(result, nativePath(path), &recipe); };
                                       }};
                auto* dialog = new VerifyDialog(
                    path, result, document_.snapshot().open->naming(), [this, report] { files_->saveOffer(report); },
                    [this] { graph_->colourBy(Colouring::ExportTime); }, this);
                dialog->setAttribute(Qt::WA_DeleteOnClose);
                dialog->show();
            });
    connect(&document_, &Document::opened, this, [this] {
        const Snapshot& snapshot = document_.snapshot();
        setWindowTitle(qt(fileNameOf(snapshot.recipe.data.model)) + "[*] – Quantlens");
        banner_->hide();
        graph_->view().setFocus();
        if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
        if (snapshot.open->hasWeights) watcher_.addPath(qt(snapshot.recipe.data.model));
        if (!recovered_.isEmpty() && !recovered_.contains(document_.recipePath())) offerRecovered();
        recovered_.clear();
        if (snapshot.open->wrapperPrefix.empty() || !snapshot.recipe.stripPrefix.empty()) return;
        banner_->say(Banner::Kind::Done, kOpening,
                     qt(formatted("The weights' names start with a wrapper's '{}'.", snapshot.open->wrapperPrefix)),
                     "Strip it on export", [this] {
                         Recipe recipe = document_.snapshot().recipe;
                         recipe.stripPrefix = "auto";
                         document_.edit("Strip Prefix", recipe);
                     });
    });
    connect(&document_, &Document::ran, this, [this] {  // a run should end in a histogram
        const Snapshot& snapshot = document_.snapshot();
        if (document_.selection() != Selection()) return;
        TensorId shown;
        for (const TensorId id : snapshot.model().values.ids())
            if (!shown.valid() && snapshot.recordOf(id) != nullptr) shown = id;
        const auto first = std::ranges::find_if(snapshot.open->layers, [&](NodeId id) {
            return isConvOrMatMul(snapshot.model()[id]) && snapshot.recordOf(snapshot.open->resultOf(id)) != nullptr;
        });
        document_.select({{}, first != snapshot.open->layers.end() ? snapshot.open->resultOf(*first) : shown});
    });
    connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this] {
        banner_->say(Banner::Kind::Warning, kOpening,
                     "the model's file has changed on disk. Reloading keeps the recipe.", "Reload",
                     [this] { document_.reload(); });
    });
}

void MainWindow::connectViews() {
    connect(welcome_, &Welcome::openWanted, files_, &FileActions::open);
    connect(welcome_, &Welcome::sampleWanted, files_, &FileActions::openSample);
    connect(welcome_, &Welcome::recentWanted, files_, &FileActions::openPath);
    connect(&graph_->view(), &GraphView::selected, &document_, &Document::select);
    connect(graph_, &GraphPanel::failed, &document_, &Document::failed);
    connect(status_, &StatusStrip::cancelWanted, &document_.jobs(), &Jobs::cancel);
}

void MainWindow::showDocument() {
    const Snapshot& snapshot = document_.snapshot();
    showPanels();
    graph_->show(snapshot);
    status_->show(snapshot);
    const qint64 findings = std::ranges::count(snapshot.findings(), false, &Finding::isAvoided);
    findings_->setText(findings > 0 ? QString("Findings (%1)").arg(findings) : "Findings");
    showSelection();
}

void MainWindow::showSelection() {
    graph_->select(document_.selection());
    for (const auto& [title, panel] : panels_) panel->present(document_.snapshot(), document_.selection());
    updateActions();
}

/// On X11 a text field would take Ctrl+D and Ctrl+E for itself, as Emacs's keys.
bool MainWindow::eventFilter(QObject* /*watched*/, QEvent* event) {
    const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr;
    return key != nullptr && key->modifiers() == Qt::ControlModifier &&
           (key->key() == Qt::Key_D || key->key() == Qt::Key_E);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (!files_->mayDiscard()) return event->ignore();
    QSettings settings;
    settings.setValue("geometry", saveGeometry());
    if (document_.snapshot().open) settings.setValue("docks", saveState(kDockLayoutVersion));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (event->mimeData()->hasUrls() && event->mimeData()->urls().first().isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    const QFileInfo file(event->mimeData()->urls().first().toLocalFile());
    const Path path = nativePath(file.filePath());
    const bool isSamples = (file.isDir() && !holdsModel(path)) ||
                           QStringList{"npz", "npy", "txt"}.contains(file.suffix().toLower()) || holdsPicture(path) ||
                           holdsSound(path) || holdsTable(path);
    if (isSamples && document_.snapshot().open) return document_.chooseSamples(file.filePath(), false, true);
    files_->openPath(file.filePath());
}

}  // namespace ql
