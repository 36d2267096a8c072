// MainWindow's tool bar, and the state of every action.
#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QPainter>
#include <QToolBar>
#include <QToolButton>

#include "app/gui/main_window.h"
#include "core/quant/recipe/rules.h"
#include "views/controls.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kSamplesDigits = 17;  // the room for the samples' name and count

/// In a precision's colour, which makes the tool bar the legend of those.
class Underline : public QWidget {
public:
    explicit Underline(Precision precision) : precision_(precision) {
        setFixedHeight(3);
        setAttribute(Qt::WA_TransparentForMouseEvents);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter(this).fillRect(rect(), translucent(precisionColour(precision_), isEnabled() ? 255 : 60));
    }

private:
    Precision precision_;
};

}  // namespace

void MainWindow::buildToolBar() {
    QToolBar* bar = addToolBar("Tools");
    bar->setObjectName("tools");
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    bar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    bar->setIconSize({16, 16});
    for (const auto& [action, which] : {std::pair(open_, Icon::Open),
                                        {run_, Icon::Run},
                                        {explore_, Icon::Explore},
                                        {tune_, Icon::Tune},
                                        {export_, Icon::Export}})
        action->setIcon(icon(which));
    for (const auto& [button, which] : {std::pair(samples_, Icon::Samples), {device_, Icon::Device}}) {
        button->setIcon(icon(which));
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    }
    scope_ = plainLabel();
    scope_->setForegroundRole(QPalette::PlaceholderText);
    scope_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    // What changes its text has a fixed width, so that no button moves under the pointer.
    scope_->setFixedWidth(fontMetrics().horizontalAdvance("  Whole model: "));
    bar->addAction(open_);
    part_ = new QComboBox;
    part_->setObjectName("part");
    part_->setAccessibleName("Part");
    part_->setToolTip("The model that is shown. The encoder follows the decoder's precisions until it gets its own");
    part_->addItems({"Decoder", "Encoder"});
    partInBar_ = bar->addWidget(part_);
    connect(part_, &QComboBox::activated, this, [this](int index) { document_.choosePart(static_cast<Part>(index)); });
    bar->addWidget(samples_);
    bar->addWidget(device_);
    connect(&document_, &Document::deviceChanged, this, &MainWindow::updateActions);
    bar->addAction(run_);
    bar->addSeparator();
    target_->setObjectName("target");
    target_->setToolTip("The runtime that the export is for");
    bar->addWidget(target_);
    bar->addWidget(scope_);
    bar->addActions(precisions_);
    bar->addSeparator();
    bar->addActions({explore_, tune_, export_});
    for (int i = 0; QAction* action : precisions_) {
        auto* button = static_cast<QToolButton*>(bar->widgetForAction(action));
        button->setToolButtonStyle(Qt::ToolButtonTextOnly);
        button->setMinimumWidth(44);
        auto* column = new QVBoxLayout(button);
        column->setContentsMargins(7, 0, 7, 2);
        column->addWidget(new Underline(static_cast<Precision>(i++)), 0, Qt::AlignBottom);
    }
    for (QToolButton* button : bar->findChildren<QToolButton*>()) button->setMinimumHeight(28);
    constexpr int kIconRoom = 34;
    samples_->setFixedWidth(kIconRoom + fontMetrics().horizontalAdvance(QString(kSamplesDigits, '0')));
    target_->setFixedWidth(fontMetrics().horizontalAdvance("  for ONNX Runtime ▾  "));
    device_->setFixedWidth(kIconRoom + fontMetrics().horizontalAdvance("CUDA:0 ▾"));
}

void MainWindow::updateActions() {
    const Snapshot& snapshot = document_.snapshot();
    for (QAction* action : needingModel_) action->setEnabled(snapshot.open != nullptr);
    for (QAction* action : needingRun_) action->setEnabled(snapshot.run != nullptr);
    for (QAction* action : needingNodes_) action->setEnabled(!document_.selection().nodes.empty());
    inputSizes_->setEnabled(snapshot.open && snapshot.open->hasWeights && !openDimensionsOf(snapshot.model()).empty());
    pinOther_->setEnabled(snapshot.comparisonOf(document_.selection().tensor) != nullptr &&
                          !snapshot.isComparisonStale);
    labels_->setEnabled(snapshot.feeds > 0);
    boxLabels_->setVisible(!snapshot.taskMetric.empty());
    preprocessing_->setEnabled(snapshot.feeds > 0);
    for (QAction* action : needingTestSet_) action->setEnabled(!snapshot.recipe.data.testSamples.empty());
    againstCpu_->setEnabled(document_.deviceName() != "cpu");
    device_->setText(document_.deviceName().toUpper() + " ▾");
    samples_->setEnabled(snapshot.open != nullptr);
    const Recipe& recipe = snapshot.recipe;
    const QString source = qt(fileNameOf(recipe.data.samples) +
                              (recipe.data.moreSamples.empty() ? "" : " + " + fileNameOf(recipe.data.moreSamples)));
    const QString count = QString(" (%1) ▾").arg(snapshot.feeds);
    const int room =
        fontMetrics().horizontalAdvance(QString(kSamplesDigits, '0')) - fontMetrics().horizontalAdvance(count);
    samples_->setText(snapshot.feeds == 0
                          ? "Choose samples ▾"
                          : fontMetrics().elidedText(source, Qt::ElideMiddle, room).replace("&", "&&") + count);
    samples_->setToolTip(plainTooltip(source));
    partInBar_->setVisible(snapshot.open && snapshot.open->parts);
    part_->setCurrentIndex(static_cast<int>(recipe.data.part));
    constexpr std::array<const char*, kTargetNames.size()> kShortTitles{"ONNX Runtime", "TensorRT", "simulation",
                                                                        "OpenVINO",     "QNN",      "ORT on CUDA"};
    target_->setText(QString("for %1 ▾").arg(kShortTitles[static_cast<size_t>(recipe.target)]));
    target_->setEnabled(snapshot.open != nullptr);
    for (int i = 0; i < precisions_.size(); ++i) precisions_[i]->setVisible(snapshot.offers(static_cast<Precision>(i)));
    for (QAction* action : needingLanguageModel_) action->setVisible(snapshot.open && snapshot.open->generatesText);
    blocksSwitch_->setVisible(snapshot.open && !snapshot.open->repeats.tables().empty());
    if (!snapshot.open) return;
    for (const auto& [group, chosen] : {std::pair(&targets_, static_cast<int>(recipe.target)),
                                        {&methods_, static_cast<int>(recipe.calibration.method)},
                                        {&recoveries_, static_cast<int>(recipe.recovery)}})
        for (int i = 0; i < group->size(); ++i) group->at(i)->setChecked(i == chosen);
    const std::vector<NodeId>& nodes = document_.selection().nodes;
    const bool isWhole = document_.selectsWholeModel();
    const bool isOnePart = snapshot.open->parts && !recipe.otherPart.empty();
    scope_->setText(isWhole ? (isOnePart ? part_->currentText() + ": " : "Whole model: ")
                            : qt(countText(std::ssize(nodes), "node")) + ": ");
    for (int i = 0; i < precisions_.size(); ++i) {
        const auto precision = static_cast<Precision>(i);
        const std::string reason =
            whyUnavailable(snapshot.model(), snapshot.recipe, isWhole ? std::vector<NodeId>() : nodes, precision);
        precisions_[i]->setEnabled(reason.empty());
        const QString cost = isWhole || !reason.empty() ? QString() : estimatedCostText(snapshot, nodes, precision);
        precisions_[i]->setText(choiceText(precision, reason) + (cost.isEmpty() ? "" : "   " + cost));
        precisions_[i]->setToolTip(
            reason.empty() ? QString("%1 (%2)").arg(precisionText(precision), precisions_[i]->shortcut().toString()) +
                                 (cost.isEmpty() ? "" : "\nThe output, with only the selection in it: " + cost)
                           : plainTooltip(qt(reason)));
        precisions_[i]->setChecked(isWhole ? snapshot.recipe.base == precision && snapshot.recipe.rules.empty()
                                           : std::ranges::all_of(nodes, [&](NodeId id) {
                                                 return snapshot.decisionOf(id).precision == precision;
                                             }));
    }
}

}  // namespace ql
