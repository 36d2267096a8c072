#include "views/panels/accuracy_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QEvent>
#include <QLabel>
#include <QSplitter>
#include <QToolButton>

#include "core/analysis/evaluation_html.h"
#include "views/controls.h"
#include "views/sample_list.h"
#include "views/tables/estimates_table.h"
#include "views/tables/table_parts.h"
#include "views/wording.h"

namespace ql {

AccuracyPanel::AccuracyPanel()
    : testSet_(menuButton("Test set")),
      save_(iconButton(Icon::Save, "saveAccuracy", "Save a report for a reviewer…", this, [this] { save(); })),
      measure_(new QComboBox),
      summary_(elidingLabel()),
      table_(new EstimatesTable("Recipe")),
      worst_(new SampleList("worstSamples", SampleList::Shows::Loss)) {
    measure_->setObjectName("measure");
    measure_->setToolTip("What to judge by");
    measure_->addItems({"By the outputs", "Top-1 and top-5", "KL and perplexity", "Cosine", "Mask IoU", "PSNR", "Boxes",
                        "Log-mel distance", "Word error rate", "Decisions"});
    summary_->setObjectName("accuracySummary");
    table_->setHint("Run and quantize some nodes. For figures that calibration has not seen, choose a test set.");
    worst_->setToolTip("The samples that suffer most");
    auto* split = new QSplitter;
    split->addWidget(table_);
    split->addWidget(worst_);
    split->setSizes({570, 440});

    QBoxLayout* column = panelColumn(this, controlRow({testSet_, measure_, summary_, save_}, summary_));
    column->addWidget(split, 1);
    connect(measure_, &QComboBox::activated, this,
            [this](int index) { emit measureChosen(static_cast<Measure>(index)); });
}

QMenu* AccuracyPanel::menu() const { return testSet_->menu(); }

void AccuracyPanel::refresh(Change change) {
    if (!change.snapshot) return;
    const Evaluation* evaluation = snapshot().evaluation.get();
    const bool isCurrent = snapshot().currentEvaluation() != nullptr;
    const QString summary = evaluation == nullptr ? ""
                            : !isCurrent ? "Out of date"
                                         : qt(formatted("On {}, where {}.", evaluation->setText(), evaluation->method));
    measure_->setCurrentIndex(static_cast<int>(snapshot().recipe.task.measure));
    summary_->setText(summary);
    summary_->setToolTip(plainTooltip(summary));
    for (QWidget* widget : std::array<QWidget*, 3>{save_, table_, worst_}) widget->setEnabled(isCurrent);
    if (std::exchange(shown_, snapshot().evaluation) == std::optional(snapshot().evaluation)) return;
    table_->present(evaluation != nullptr ? evaluation->estimates : std::vector<Estimate>());
    worst_->present(evaluation != nullptr ? evaluation->worst : std::vector<AnsweredSample>());
}

void AccuracyPanel::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) shown_.reset();  // the list of samples has the theme's colours in it
    Panel::changeEvent(event);
}

void AccuracyPanel::save() {
    emit fileOffered({"Save the Report", ".accuracy.html", "The report (*.html)", [now = snapshot()](const QString&) {
                          return [now] { return evaluationPage(*now.evaluation, now.recipe); };
                      }});
}

}  // namespace ql
