#include "views/panels/status_strip.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

#include "views/controls.h"
#include "views/wording.h"

namespace ql {
namespace {

QString figuresOf(const Snapshot& snapshot) {
    const uint64_t before = snapshot.open->weightBytes;
    if (snapshot.plan() == nullptr || !snapshot.plan()->changesAnything()) {
        const QString next = !snapshot.open->hasWeights ? "A capture without its model."
                             : snapshot.records() != nullptr
                                 ? "Choose a precision for the model, or select nodes first."
                             : snapshot.isRunning  ? "Running…"
                             : snapshot.feeds == 0 ? "Choose samples, then Run."
                                                   : "Press Run.";
        return "FP32 · weights " + qt(byteText(before)) +
               (snapshot.run ? qt(formatted(" · {} captured", countText(snapshot.run->records->feeds, "feed"))) : "") +
               " · " + next;
    }
    QStringList parts;
    const Evaluation* evaluation = snapshot.currentEvaluation();
    const bool isOfWords =
        evaluation != nullptr && evaluation->measure == Measure::Words && !evaluation->estimates.empty();
    if (isOfWords && !evaluation->isOfTestSet) {
        const Estimate& words = evaluation->estimates[0];
        parts << qt(formatted("{} {}{}", words.title(), words.valueText(),
                              words.name == "wer" ? formatted(" (was {})", words.referenceText()) : ""));
    }
    if (snapshot.score)
        parts << (snapshot.open->parts ? qt(nameIn(kPartNames, snapshot.recipe.data.part)) + " alone: " : "") +
                     scoreText(*snapshot.score) + (snapshot.run && snapshot.run->records->isRandom ? " of noise" : "");
    if (const UnseenChange* unseen = snapshot.unseenChange.get(); unseen != nullptr && unseen->interval)
        parts << qt("unseen " + unseen->text());
    if (const Evaluation* test = snapshot.currentEvaluation();
        test != nullptr && test->isOfTestSet && !test->estimates.empty())
        parts << qt(formatted("test set: {} {}", test->estimates[0].title(), test->estimates[0].valueText()));
    const uint64_t after = snapshot.outcome->weightBytes;
    const qint64 change =
        std::llround(100.0 * static_cast<double>(after) / static_cast<double>(std::max<uint64_t>(before, 1))) - 100;
    parts << QString("weights %1 (%2%3%)").arg(qt(byteText(after)), change > 0 ? "+" : "−").arg(std::abs(change));
    if (!snapshot.canMeasure() && !snapshot.isRunning) parts << "Run on samples to see what this costs.";
    if (snapshot.isScoreStale && snapshot.score) parts << "out of date";
    if (snapshot.plan()->isPending) parts << "before recovery, which is not solved yet";
    return parts.join(" · ");
}

}  // namespace

StatusStrip::StatusStrip()
    : figures_(elidingLabel()),
      store_(plainLabel()),
      stage_(plainLabel()),
      progress_(new QProgressBar),
      cancel_(new QPushButton("Cancel")) {
    figures_->setObjectName("figures");
    figures_->setToolTip(
        "The output's SQNR is that of the worst floating-point output, against FP32.\n"
        "KL is the mean Kullback–Leibler divergence of the logits' softmax from FP32's, in nats; less is better.\n"
        "Unseen: how the score of a quarter of the feeds changes when only the others calibrate, with its 95% "
        "interval.");
    store_->setForegroundRole(QPalette::PlaceholderText);
    store_->setToolTip("Quantized and packed weights, shared by every run");
    cancel_->setObjectName("cancel");
    progress_->setFixedSize(170, fontMetrics().height() + 2);
    progress_->setFormat("%v / %m");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(6, 0, 0, 0);
    row->addWidget(figures_, 1);
    for (QWidget* widget : std::array<QWidget*, 4>{store_, stage_, progress_, cancel_}) row->addWidget(widget);
    setMinimumHeight(cancel_->sizeHint().height());
    connect(cancel_, &QPushButton::clicked, this, &StatusStrip::cancelWanted);
    showProgress({}, 0, 0);
}

void StatusStrip::show(const Snapshot& snapshot) {
    figures_->setText(figuresOf(snapshot));
    QFont font = this->font();
    font.setBold(snapshot.score && !snapshot.isScoreStale);
    figures_->setFont(font);
    figures_->setForegroundRole(snapshot.isScoreStale && snapshot.score ? QPalette::PlaceholderText
                                                                        : QPalette::WindowText);
}

void StatusStrip::showStore(const WeightStore::Usage& usage) {
    store_->setText(usage.entries == 0
                        ? ""
                        : qt(formatted("weight store {}, {}", byteText(usage.bytes), countText(usage.hits, "hit"))));
}

void StatusStrip::showProgress(const QString& stage, int done, int total) {
    const QString left = qt(timeLeft_.at(stage.toStdString(), done, total));
    stage_->setText(left.isEmpty() ? stage : stage + ", " + left);
    progress_->setRange(0, total);
    progress_->setValue(done);
    store_->setVisible(stage.isEmpty());
    for (QWidget* widget : std::array<QWidget*, 3>{stage_, progress_, cancel_}) widget->setVisible(!stage.isEmpty());
}

}  // namespace ql
