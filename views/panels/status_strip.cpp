#include "views/panels/status_strip.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include <QMenu>
#include <QToolButton>
#include <QWidgetAction>
#include "views/controls.h"
#include "views/verdict.h"

namespace ql {

StatusStrip::StatusStrip()
    : verdict_(elidingLabel()),
      figures_(plainLabel()),
      timing_(plainLabel({}, true)),
      stage_(plainLabel()),
      details_(menuButton("Details")),
      progress_(new QProgressBar),
      cancel_(new QPushButton("Cancel")) {
    verdict_->setObjectName("verdict");
    figures_->setObjectName("figures");
    details_->setObjectName("details");
    QLabel* terms = plainLabel(
        "Decibels are the SQNR of the worst output against FP32's; more is better. KL is the divergence of the "
        "predictions from FP32's, in nats; less is better.",
        true);
    terms->setForegroundRole(QPalette::PlaceholderText);
    auto* sheet = new QWidget;
    auto* column = new QVBoxLayout(sheet);
    for (QLabel* label : {figures_, timing_, terms}) column->addWidget(label);
    sheet->setMinimumWidth(420);
    auto* holder = new QWidgetAction(details_);
    holder->setDefaultWidget(sheet);
    details_->menu()->addAction(holder);
    // A menu measures its actions again only when they change.
    connect(details_->menu(), &QMenu::aboutToShow, this, [this, holder] {
        details_->menu()->removeAction(holder);
        details_->menu()->addAction(holder);
    });
    details_->hide();
    cancel_->setObjectName("cancel");
    progress_->setFixedSize(170, fontMetrics().height() + 2);
    progress_->setFormat("%v / %m");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(6, 0, 0, 0);
    row->addWidget(verdict_, 1);
    for (QWidget* widget : std::array<QWidget*, 4>{details_, stage_, progress_, cancel_}) row->addWidget(widget);
    setMinimumHeight(cancel_->sizeHint().height());
    connect(cancel_, &QPushButton::clicked, this, &StatusStrip::cancelWanted);
    showProgress({}, 0, 0);
}

void StatusStrip::show(const Snapshot& snapshot) {
    verdict_->setText(verdictOn(snapshot));
    figures_->setText(detailsOn(snapshot));
    timing_->setText(timingOn(snapshot));
    details_->setVisible(!figures_->text().isEmpty());
    QFont font = this->font();
    font.setBold(snapshot.score && !snapshot.isScoreStale);
    verdict_->setFont(font);
    verdict_->setForegroundRole(snapshot.isScoreStale && snapshot.score ? QPalette::PlaceholderText
                                                                        : QPalette::WindowText);
}

void StatusStrip::showProgress(const QString& stage, int done, int total) {
    const QString left = qt(timeLeft_.at(stage.toStdString(), done, total));
    stage_->setText(left.isEmpty() ? stage : stage + ", " + left);
    progress_->setRange(0, total);
    progress_->setValue(done);
    for (QWidget* widget : std::array<QWidget*, 3>{stage_, progress_, cancel_}) widget->setVisible(!stage.isEmpty());
}

}  // namespace ql
