#include "views/plots/histogram_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

#include "views/controls.h"
#include "views/plots/histogram_plot.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr std::array<const char*, kMethodNames.size()> kMethodTitles{"min-max", "percentile", "entropy", "MSE"};

}  // namespace

HistogramPage::HistogramPage()
    : plot_(new HistogramPlot),
      logX_(new QCheckBox("log |x|")),
      logY_(new QCheckBox("log y")),
      half_(new QCheckBox("FP16 limits")),
      legend_(legendLabel()),
      cost_(elidingLabel()),
      rangeRow_(new QWidget),
      low_(new QLineEdit),
      high_(new QLineEdit),
      method_(new QComboBox),
      reset_(new QToolButton) {
    for (const auto& [widget, id] : {std::pair<QWidget*, const char*>(cost_, "rangeCost"),
                                     {legend_, "legend"},
                                     {method_, "method"},
                                     {low_, "low"},
                                     {high_, "high"},
                                     {half_, "halfLimits"}}) {
        widget->setObjectName(id);
        widget->setAccessibleName(id);
    }
    logY_->setChecked(true);
    for (const char* title : kMethodTitles) method_->addItem(title);
    method_->setToolTip(
        "How the INT8 range of every tensor is chosen. For this tensor alone, click a bar in the plot.");
    reset_->setText("Reset");
    reset_->setToolTip("Go back to the calibrated range");
    cost_->setToolTip("What rounding to this range alone costs, estimated from the histogram");

    auto* switches = new QHBoxLayout;
    for (QCheckBox* box : {logX_, logY_, half_}) switches->addWidget(box);
    switches->addStretch();
    auto* range = new QHBoxLayout;
    for (QWidget* widget : std::array<QWidget*, 6>{plainLabel("Range"), low_, plainLabel("to"), high_, reset_, method_})
        range->addWidget(widget);
    auto* rows = new QVBoxLayout(rangeRow_);
    rows->setContentsMargins({});
    rows->setSpacing(2);
    rows->addLayout(range);
    rows->addWidget(cost_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addLayout(switches);
    column->addWidget(plot_, 1);
    column->addWidget(legend_);
    column->addWidget(rangeRow_);

    for (QCheckBox* box : {logX_, logY_, half_}) connect(box, &QCheckBox::toggled, this, [this] { refresh(true); });
    connect(half_, &QCheckBox::clicked, logX_, &QCheckBox::setChecked);  // the limits are twelve decades apart
    for (QLineEdit* field : {low_, high_})
        connect(field, &QLineEdit::editingFinished, this, &HistogramPage::takeTypedRange);
    connect(method_, &QComboBox::activated, this, [this](int index) { emit methodChosen(static_cast<Method>(index)); });
    connect(reset_, &QToolButton::clicked, this, [this] { emit rangeChosen(tensor_, std::nullopt); });
    connect(plot_, &HistogramPlot::rangeChosen, this, [this](Range chosen) { emit rangeChosen(tensor_, chosen); });
    connect(plot_, &HistogramPlot::rangeDragged, this,
            [this](Range dragged) { describeRange(Quantizer::covering(dragged, snapshot_.recipe.isSymmetric())); });
}

void HistogramPage::present(const Snapshot& snapshot, TensorId tensor, const Statistics& statistics,
                            const TensorValues& values) {
    const bool isSame = tensor == tensor_ && snapshot.open == snapshot_.open;
    if (!isSame)
        for (QLineEdit* field : {low_, high_}) field->setModified(false);
    snapshot_ = snapshot;
    tensor_ = tensor;
    statistics_ = statistics;
    values_ = values;
    refresh(isSame);
}

void HistogramPage::takeTypedRange() {
    if (!low_->isModified() && !high_->isModified()) return;
    const auto valueOf = [](QLineEdit* field) {
        bool isNumber = false;
        const double value = field->text().trimmed().replace(',', '.').replace("−", "-").toDouble(&isNumber);
        field->setModified(false);
        return isNumber && std::isfinite(value) ? value : NAN;
    };
    const Range typed{valueOf(low_), valueOf(high_)};
    if (typed.low < typed.high) {
        emit rangeChosen(tensor_, typed);
        return;
    }
    describeRange(currentQuantizer());
    cost_->setText("A range is two numbers, the lower first.");
}

Quantizer HistogramPage::currentQuantizer() const {
    const Recipe& recipe = snapshot_.recipe;
    const Plan* plan = snapshot_.plan();
    if (plan != nullptr && plan->quantizers.contains(tensor_) && plan->recipe.ranges == recipe.ranges &&
        plan->recipe.calibration == recipe.calibration)
        return plan->quantizers.at(tensor_);
    const auto chosen = recipe.ranges.find(snapshot_.open->tensorLabels[tensor_]);
    return Quantizer::covering(chosen != recipe.ranges.end()
                                   ? chosen->second
                                   : chooseRange(statistics_, recipe.calibration, recipe.isSymmetric()),
                               recipe.isSymmetric());
}

void HistogramPage::describeRange(const Quantizer& quantizer) {
    const RangeCost cost = costOf(statistics_, quantizer);
    const bool isApplied = snapshot_.plan() != nullptr && snapshot_.plan()->quantizers.contains(tensor_);
    if (!low_->isModified() && !high_->isModified()) {
        low_->setText(numberText(quantizer.span().low));
        high_->setText(numberText(quantizer.span().high));
    }
    const bool isSmoothed = !isApplied && snapshot_.plan() != nullptr && snapshot_.plan()->toSource.contains(tensor_) &&
                            snapshot_.plan()->toSource.at(tensor_).quantizer;
    const QString format = quantizer.format() == DType::Int8    ? "INT8"
                           : quantizer.format() == DType::Int16 ? "INT16"
                                                                : "FP8";
    const QString verb = isApplied    ? format + " clips"
                         : isSmoothed ? "Smoothed; one range would clip"
                                      : "INT8 would clip";
    cost_->setText(QString("%1 %2 · about %3").arg(verb, shareText(cost.clipped), sqnrText(cost.sqnr)));
    cost_->setToolTip(
        isSmoothed ? "Each channel has its own range. Choosing one range for all turns smoothing off for this tensor."
                   : "");
}

void HistogramPage::refresh(bool keepsZoom) {
    const Recipe& recipe = snapshot_.recipe;
    const DType type = snapshot_.model().typeOf(tensor_);
    const bool hasRange =
        !snapshot_.open->constant[tensor_] && type == DType::Float32 && snapshot_.records() != nullptr;
    const TensorComparison* other = snapshot_.comparisonOf(tensor_);
    HistogramPlot::Histograms shown{
        .first = statistics_,
        .values = fitsFloat32(values_.values.type()) ? values_.values : Tensor(),
        .valuesTitle = snapshot_.open->constant[tensor_] ? "" : QString("shaded: feed %1 alone").arg(values_.feed),
        .isEditable = hasRange,
        .logX = logX_->isChecked(),
        .logY = logY_->isChecked(),
        .showsHalfLimits = half_->isChecked()};
    QString legend = swatch(
        theme().baseline, "■",
        snapshot_.run && snapshot_.run->isQuantized ? "captured" : qt(dtypeName(type)).replace("float32", "FP32"));
    if (other != nullptr && !other->second.statistics.bins.empty()) {
        shown.second = other->second.statistics;
        shown.step = other->step;
        const std::optional<double> sqnr = snapshot_.accumulatedSqnr(tensor_);
        legend += swatch(theme().quantized, "▬",
                         fontMetrics().elidedText(qt(snapshot_.comparison->secondTitle), Qt::ElideMiddle, 110) +
                             (snapshot_.isComparisonStale ? ", out of date"
                              : sqnr                      ? ", " + sqnrText(*sqnr)
                                                          : ""));
    }
    if (statistics_.zeros > 0) legend += swatch(theme().text, "●", shareText(statistics_.zeroShare()) + " zeros");
    legend_->setText(legend);
    rangeRow_->setVisible(hasRange);
    if (hasRange) {
        const Quantizer quantizer = currentQuantizer();
        shown.range = quantizer.span();
        for (size_t i = 0; i < kMethodTitles.size(); ++i)
            shown.marks.push_back(
                {kMethodTitles[i], chooseRange(statistics_, {static_cast<Method>(i), recipe.calibration.percentile},
                                               recipe.isSymmetric())});
        describeRange(quantizer);
        method_->setCurrentIndex(static_cast<int>(recipe.calibration.method));
        reset_->setVisible(recipe.ranges.contains(snapshot_.open->tensorLabels[tensor_]));
    }
    plot_->setHistograms(std::move(shown), keepsZoom);
}

}  // namespace ql
