#include "app/gui/main_window.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QDragEnterEvent>
#include <QFileInfo>
#include <QGuiApplication>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QStyleHints>

#include "app/gui/file_actions.h"
#include "core/model/operators.h"
#include "views/graph/graph_panel.h"
#include "views/panels/banner.h"
#include "views/panels/inspector.h"
#include "views/panels/status_strip.h"
#include "views/panels/welcome.h"
#include "views/plots/histogram_panel.h"
#include "views/tables/layers_table.h"
#include "views/theme.h"

namespace ql {

MainWindow::MainWindow()
    : files_(new FileActions(document_, this)),
      banner_(new Banner),
      welcome_(new Welcome),
      graph_(new GraphPanel),
      inspector_(new Inspector),
      histogram_(new HistogramPanel),
      layers_(new LayersTable),
      status_(new StatusStrip),
      pages_(new QStackedWidget) {
    const QSettings settings;
    applyTheme(settings.value("dark", QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Dark).toBool());
    setWindowIcon(QIcon(":/quantlens.svg"));
    setWindowTitle("Quantlens");
    setAcceptDrops(true);
    buildPanels();
    buildActions();
    connectDocument();
    connectViews();
    if (!restoreGeometry(settings.value("geometry").toByteArray()))
        resize(QSize(1440, 920).boundedTo(screen()->availableSize() - QSize(16, 48)));
    updateActions();
}

MainWindow::~MainWindow() { document_.undoStack().disconnect(); }  // it signals as it clears itself

void MainWindow::buildPanels() {
    pages_->addWidget(welcome_);
    pages_->addWidget(graph_);
    welcome_->showRecent(FileActions::recent());
    auto* centre = new QWidget;
    auto* column = new QVBoxLayout(centre);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(banner_);
    column->addWidget(pages_, 1);
    setCentralWidget(centre);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    for (const auto& [title, widget] :
         {std::pair<QString, QWidget*>("Properties", inspector_), {"Histogram", histogram_}, {"Layers", layers_}}) {
        auto* dock = new QDockWidget(title);
        dock->setObjectName(title);
        dock->setWidget(widget);
        addDockWidget(widget == layers_ ? Qt::BottomDockWidgetArea : Qt::RightDockWidgetArea, dock);
        dock->hide();
        docks_ << dock;
    }
    statusBar()->addWidget(status_, 1);
}

/// The docks appear with the first model.
void MainWindow::showPanels() {
    if (pages_->currentWidget() == graph_) return;
    pages_->setCurrentWidget(graph_);
    for (QDockWidget* dock : docks_) dock->show();
    if (restoreState(QSettings().value("docks").toByteArray())) return;
    resizeDocks({docks_[0]}, {std::max(380, width() * 3 / 10)}, Qt::Horizontal);
    resizeDocks(docks_, {height() * 2 / 5, height() / 2, height() / 4}, Qt::Vertical);
}

void MainWindow::connectDocument() {
    connect(&document_, &Document::changed, this, &MainWindow::showDocument);
    connect(&document_, &Document::selectionChanged, this, &MainWindow::showSelection);
    connect(&document_, &Document::weightMeasured, histogram_, &HistogramPanel::showWeight);
    connect(&document_, &Document::succeeded, this,
            [this](const QString& message) { banner_->say(Banner::Kind::Done, message); });
    connect(&document_, &Document::warned, this,
            [this](const QString& message) { banner_->say(Banner::Kind::Warning, message); });
    connect(&document_, &Document::failed, this,
            [this](const QString& message) { banner_->say(Banner::Kind::Error, message); });
    connect(&document_.jobs(), &Jobs::progressed, this, [this](const QString& title, int done, int total) {
        status_->showProgress(title, done, total);
        status_->showStore(document_.storeUsage());
    });
    connect(&document_.undoStack(), &QUndoStack::cleanChanged, this,
            [this](bool isClean) { setWindowModified(!isClean); });
    connect(&document_, &Document::opened, this, [this] {
        const QString model = qt(document_.snapshot().model().path);
        setWindowTitle(QFileInfo(model).fileName() + "[*] – Quantlens");
        banner_->hide();
        showPanels();
        graph_->view().setFocus();
        if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
        watcher_.addPath(model);
    });
    connect(&document_, &Document::ran, this, [this] {  // a run should end in a histogram
        const Model& model = document_.snapshot().model();
        const auto first =
            std::ranges::find_if(model[kMainGraph].nodes, [&](NodeId id) { return isProduct(model[id]); });
        if (document_.selection() != Selection() || model.outputs().empty()) return;
        document_.select({{},
                          first != model[kMainGraph].nodes.end() ? document_.snapshot().open->resultOf(*first)
                                                                 : model.outputs().front()});
    });
    connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this] {
        banner_->say(Banner::Kind::Warning,
                     "the model's file has changed on disk. Reload it with F5; the recipe is kept.");
    });
}

void MainWindow::connectViews() {
    connect(welcome_, &Welcome::openWanted, files_, &FileActions::open);
    connect(welcome_, &Welcome::sampleWanted, files_, &FileActions::openSample);
    connect(welcome_, &Welcome::recentWanted, files_, &FileActions::openPath);
    connect(&graph_->view(), &GraphView::selected, &document_, &Document::select);
    connect(layers_, &LayersTable::selected, &document_, &Document::select);
    connect(inspector_, &Inspector::precisionChosen, &document_, &Document::setPrecision);
    connect(inspector_, &Inspector::tensorChosen, this,
            [this](TensorId tensor) { document_.select({document_.selection().nodes, tensor}); });
    connect(histogram_, &HistogramPanel::weightWanted, &document_, &Document::measureWeight);
    connect(histogram_, &HistogramPanel::methodChosen, &document_, &Document::setMethod);
    connect(histogram_, &HistogramPanel::rangeChosen, &document_, &Document::setRange);
    connect(status_, &StatusStrip::cancelWanted, &document_.jobs(), &Jobs::cancel);
}

void MainWindow::showDocument() {
    const Snapshot& snapshot = document_.snapshot();
    graph_->show(snapshot);
    layers_->show(snapshot);
    status_->show(snapshot);
    showSelection();
}

void MainWindow::showSelection() {
    const Selection& selection = document_.selection();
    graph_->view().select(selection);
    layers_->select(selection);
    inspector_->show(document_.snapshot(), selection);
    histogram_->show(document_.snapshot(), selection.tensor);
    updateActions();
}

void MainWindow::closeEvent(QCloseEvent* event) {
    if (!files_->mayDiscard()) return event->ignore();
    QSettings settings;
    settings.setValue("geometry", saveGeometry());
    if (document_.snapshot().open) settings.setValue("docks", saveState());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (event->mimeData()->hasUrls() && event->mimeData()->urls().first().isLocalFile()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
    const QFileInfo file(event->mimeData()->urls().first().toLocalFile());
    const bool isSamples = file.isDir() || file.suffix().toLower() == "npz" || file.suffix().toLower() == "npy";
    if (isSamples && document_.snapshot().open) return document_.chooseSamples(file.filePath());
    files_->openPath(file.filePath());
}

}  // namespace ql
