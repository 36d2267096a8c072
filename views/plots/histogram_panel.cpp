#include "views/plots/histogram_panel.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>

#include "views/plots/histogram_plot.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

QString summaryOf(const Statistics& statistics) {
    QStringList parts;
    if (statistics.count > 0)
        parts << "min " + numberText(statistics.min) << "max " + numberText(statistics.max)
              << "mean " + numberText(statistics.mean) << "std " + numberText(statistics.deviation());
    if (statistics.zeros > 0)
        parts << shareText(static_cast<double>(statistics.zeros) / static_cast<double>(statistics.count)) + " zeros";
    if (statistics.nans > 0) parts << QString("%1 NaN").arg(statistics.nans);
    if (statistics.infs > 0) parts << QString("%1 infinite").arg(statistics.infs);
    return parts.replaceInStrings(" ", "\u00A0").join(" · ");
}

QString swatch(const QColor& colour, const QString& mark, const QString& words) {
    return QString("<span style='color:%1'>%2</span>&nbsp;%3&nbsp;&nbsp; ").arg(colour.name(), mark, words);
}

}  // namespace

HistogramPanel::HistogramPanel()
    : name_(plainLabel()),
      hint_(plainLabel({}, true)),
      legend_(new QLabel),
      summary_(plainLabel({}, true)),
      cost_(plainLabel({}, true)),
      logX_(new QCheckBox("log |x|")),
      logY_(new QCheckBox("log y")),
      method_(new QComboBox),
      reset_(new QPushButton("Reset")),
      plot_(new HistogramPlot),
      pages_(new QStackedWidget) {
    name_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    legend_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    hint_->setAlignment(Qt::AlignCenter);
    for (QLabel* label : {hint_, summary_}) label->setForegroundRole(QPalette::PlaceholderText);
    for (const auto& [widget, id] : {std::pair<QWidget*, const char*>(hint_, "histogramHint"),
                                     {cost_, "rangeCost"},
                                     {summary_, "statistics"},
                                     {legend_, "legend"},
                                     {method_, "method"}})
        widget->setObjectName(id);
    logY_->setChecked(true);
    method_->addItems({"min-max", "percentile", "entropy", "MSE"});
    method_->setToolTip("How the INT8 range of every tensor is chosen");
    reset_->setToolTip("Go back to the calibrated range");
    pages_->addWidget(hint_);
    pages_->addWidget(plot_);

    auto* top = new QHBoxLayout;
    top->addWidget(name_, 1);
    top->addWidget(logX_);
    top->addWidget(logY_);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(cost_, 1);
    bottom->addWidget(reset_);
    bottom->addWidget(method_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 4, 8, 6);
    column->setSpacing(4);
    column->addLayout(top);
    column->addWidget(pages_, 1);
    column->addWidget(legend_);
    column->addWidget(summary_);
    column->addLayout(bottom);

    for (QCheckBox* box : {logX_, logY_}) connect(box, &QCheckBox::toggled, this, &HistogramPanel::refresh);
    connect(method_, &QComboBox::activated, this, [this](int index) { emit methodChosen(static_cast<Method>(index)); });
    connect(reset_, &QPushButton::clicked, this, [this] { emit rangeChosen(tensor_, std::nullopt); });
    connect(plot_, &HistogramPlot::rangeChosen, this, [this](Range range) { emit rangeChosen(tensor_, range); });
    connect(plot_, &HistogramPlot::rangeDragged, this, [this](Range range) {
        describeRange(Quantizer::covering(range, snapshot_.recipe.isSymmetric()),
                      snapshot_.lowered && snapshot_.lowered->quantizers.contains(tensor_));
    });
}

void HistogramPanel::show(const Snapshot& snapshot, TensorId tensor) {
    const bool isNew = tensor != tensor_ || snapshot.open != snapshot_.open;
    snapshot_ = snapshot;
    tensor_ = tensor;
    if (isNew) weight_.reset();
    if (isNew && isWeight()) emit weightWanted(tensor);
    refresh();
}

void HistogramPanel::showWeight(TensorId tensor, const Statistics& statistics) {
    if (tensor != tensor_) return;
    weight_ = statistics;
    refresh();
}

const Statistics* HistogramPanel::statistics() const {
    return weight_ ? &*weight_ : isWeight() ? nullptr : snapshot_.statisticsOf(tensor_);
}

QString HistogramPanel::whyEmpty() const {
    if (!tensor_.valid()) return "Click a node to see its histogram.";
    if (const Statistics* seen = statistics())
        return seen->count > 0 ? "Every finite value is zero." : "It has no finite value.";
    if (isWeight()) return "Reading the weights…";
    if (snapshot_.records) return "No sample gave this tensor a value.";
    return snapshot_.recipe.samples.empty()
               ? "Choose samples, then Run, to see this activation.\nWeights need no run: click one above."
               : "Run (Ctrl+R) to see this activation.";
}

void HistogramPanel::describeRange(const Quantizer& quantizer, bool isApplied) {
    if (statistics() == nullptr) return;
    const RangeCost cost = costOf(*statistics(), quantizer);
    const Range span = quantizer.span();
    cost_->setText(QString("%1 %2 to %3\n%4 clipped · about %5")
                       .arg(isApplied ? "INT8 range" : "INT8 would span", numberText(span.low), numberText(span.high),
                            shareText(cost.clipped), sqnrText(cost.sqnr)));
}

void HistogramPanel::refresh() {
    const Statistics* seen = statistics();
    const bool plots = seen != nullptr && !seen->bins.empty();
    const bool hasRange = plots && !isWeight() && snapshot_.model().typeOf(tensor_) == DType::Float32;
    const Recipe& recipe = snapshot_.recipe;
    const auto chosen = hasRange ? recipe.ranges.find(snapshot_.open->tensorLabels[tensor_]) : recipe.ranges.end();
    const QString name = tensor_.valid() ? qt(snapshot_.model()[tensor_].name) : "";
    name_->setText(fontMetrics().elidedText(name, Qt::ElideLeft, std::max(name_->width(), 160)));
    name_->setToolTip(plainTooltip(name));
    summary_->setText(seen != nullptr ? summaryOf(*seen) : "");
    hint_->setText(whyEmpty());
    pages_->setCurrentIndex(plots ? 1 : 0);
    method_->setCurrentIndex(static_cast<int>(recipe.calibration.method));
    for (QWidget* widget : std::array<QWidget*, 3>{logX_, logY_, legend_}) widget->setVisible(plots);
    for (QWidget* widget : std::array<QWidget*, 2>{cost_, method_}) widget->setVisible(hasRange);
    reset_->setVisible(chosen != recipe.ranges.end());
    if (!plots) return;

    HistogramPlot::Content content{.baseline = seen,
                                   .lowered = snapshot_.loweredStatisticsOf(tensor_),
                                   .isEditable = hasRange,
                                   .logX = logX_->isChecked(),
                                   .logY = logY_->isChecked()};
    if (hasRange) {
        const bool isApplied =
            snapshot_.lowered && snapshot_.lowered->recipe == recipe && snapshot_.lowered->quantizers.contains(tensor_);
        const Quantizer quantizer =
            isApplied ? snapshot_.lowered->quantizers.at(tensor_)
                      : Quantizer::covering(chosen != recipe.ranges.end()
                                                ? chosen->second
                                                : chooseRange(*seen, recipe.calibration, recipe.isSymmetric()),
                                            recipe.isSymmetric());
        content.range = quantizer.span();
        content.step = isApplied ? quantizer.scale : 0;
        describeRange(quantizer, isApplied);
    } else if (isWeight() && isFloat(snapshot_.model().typeOf(tensor_))) {
        content.range = Range{-seen->magnitude(), seen->magnitude()};
    }
    QString legend =
        swatch(theme().baseline, "■", qt(dtypeName(snapshot_.model().typeOf(tensor_))).replace("float32", "FP32"));
    if (const std::optional<double> sqnr = snapshot_.accumulatedSqnr(tensor_); sqnr && content.lowered != nullptr)
        legend +=
            swatch(theme().lowered, "▬", snapshot_.isStale ? "lowered, out of date" : "lowered, " + sqnrText(*sqnr));
    if (content.range) legend += swatch(theme().range, "❙", isWeight() ? "widest channel's INT8 range" : "range");
    legend_->setText(legend);
    plot_->show(content);
}

}  // namespace ql
