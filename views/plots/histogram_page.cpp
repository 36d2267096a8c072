#include "views/plots/histogram_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

#include "views/controls.h"
#include "views/tables/methods_table.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

HistogramPage::HistogramPage()
    : plot_(new HistogramPlot),
      logX_(new QCheckBox("log |x|")),
      logY_(new QCheckBox("log y")),
      half_(new QCheckBox("FP16 limits")),
      smoothed_(new QCheckBox("smoothed")),
      cost_(elidingLabel()),
      effect_(elidingLabel()),
      theirs_(plainLabel({}, true)),
      rangeRow_(new QWidget),
      low_(new QLineEdit),
      high_(new QLineEdit),
      methods_(new MethodsTable),
      reset_(new QToolButton) {
    for (const auto& [widget, id] : {std::pair<QWidget*, const char*>(cost_, "rangeCost"),
                                     {effect_, "rangeEffect"},
                                     {theirs_, "theirRange"},
                                     {low_, "low"},
                                     {high_, "high"},
                                     {half_, "halfLimits"},
                                     {smoothed_, "smoothed"}}) {
        widget->setObjectName(id);
        widget->setAccessibleName(id);
    }
    logY_->setChecked(true);
    smoothed_->setChecked(true);
    smoothed_->setToolTip("The export scales each channel before it rounds this tensor. Its range is of those values.");
    reset_->setText("Reset");
    reset_->setToolTip("Go back to the calibrated range");
    cost_->setToolTip("What rounding to this range alone costs, estimated from the histogram");
    effect_->setToolTip("Estimated from the gradients. It is too hopeful about values that are clipped far.");

    auto* switches = new QHBoxLayout;
    for (QCheckBox* box : {logX_, logY_, half_, smoothed_}) switches->addWidget(box);
    switches->addStretch();
    auto* range = new QHBoxLayout;
    for (QWidget* widget : std::array<QWidget*, 5>{plainLabel("Range"), low_, plainLabel("to"), high_, reset_})
        range->addWidget(widget);
    auto* rows = new QVBoxLayout(rangeRow_);
    rows->setContentsMargins({});
    rows->setSpacing(2);
    rows->addLayout(range);
    rows->addWidget(cost_);
    rows->addWidget(effect_);
    rows->addWidget(methods_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addLayout(switches);
    column->addWidget(plot_, 1);
    column->addWidget(theirs_);
    column->addWidget(rangeRow_);

    for (QCheckBox* box : {logX_, logY_, half_}) connect(box, &QCheckBox::toggled, this, [this] { refresh(true); });
    connect(smoothed_, &QCheckBox::toggled, this, [this] { refresh(false); });
    connect(half_, &QCheckBox::clicked, logX_, &QCheckBox::setChecked);  // the limits are twelve decades apart
    for (QLineEdit* field : {low_, high_})
        connect(field, &QLineEdit::editingFinished, this, &HistogramPage::takeTypedRange);
    connect(methods_, &RowsView::itemsChosen, this, [this](const std::vector<int>& items) {
        if (!items.empty()) takeRange(methods_->methods()[items.back()].range);
    });
    connect(reset_, &QToolButton::clicked, this, [this] { takeRange(std::nullopt); });
    connect(plot_, &HistogramPlot::rangeChosen, this, [this](Range chosen) { takeRange(chosen); });
    connect(plot_, &HistogramPlot::rangeDragged, this,
            [this](Range dragged) { describeRange(Quantizer::covering(dragged, snapshot_.recipe.isSymmetric())); });
}

void HistogramPage::present(const Snapshot& snapshot, TensorId tensor, const Statistics& statistics,
                            const TensorValues& values) {
    const bool isSame = tensor == tensor_ && snapshot.open == snapshot_.open;
    if (!isSame)
        for (QLineEdit* field : {low_, high_}) field->setModified(false);
    const bool wasSmoothed = showsSmoothed();
    snapshot_ = snapshot;
    tensor_ = tensor;
    statistics_ = statistics;
    values_ = values;
    gradients_ =
        snapshot.estimates && snapshot.open->uses.readers.has(tensor)
            ? snapshot.estimates->fisher->ofRounding(snapshot.model(), tensor, snapshot.open->uses.readers[tensor])
            : std::nullopt;
    refresh(isSame && showsSmoothed() == wasSmoothed);
}

const RescaledTensor* HistogramPage::smoothing() const {
    const Plan* plan = snapshot_.plan();
    if (plan == nullptr || plan->quantizers.contains(tensor_)) return nullptr;
    const auto found = plan->toSource.find(tensor_);
    return found != plan->toSource.end() && found->second.quantizer && !found->second.statistics->bins.empty()
               ? &found->second
               : nullptr;
}

bool HistogramPage::showsSmoothed() const {
    // A comparison that the user asked for is in the source's values, and goes first.
    return smoothing() != nullptr && smoothed_->isChecked() && snapshot_.counterpart.kind == Counterpart::Kind::Recipe;
}

const Statistics& HistogramPage::shownStatistics() const {
    return showsSmoothed() ? *smoothing()->statistics : statistics_;
}

void HistogramPage::takeRange(std::optional<Range> range) { emit rangeChosen(tensor_, range, showsSmoothed()); }

void HistogramPage::takeTypedRange() {
    if (!low_->isModified() && !high_->isModified()) return;
    // The fields show four digits. An end that is typed as it is shown keeps its exact value.
    const auto valueOf = [](QLineEdit* field, double exact) -> double {
        bool isNumber = false;
        const double value = field->text().trimmed().replace(',', '.').replace("−", "-").toDouble(&isNumber);
        field->setModified(false);
        if (!isNumber || !std::isfinite(value)) return NAN;
        return value == numberText(exact).toDouble() ? exact : value;
    };
    const Range used = currentQuantizer().span();
    const Range typed{valueOf(low_, used.low), valueOf(high_, used.high)};
    if (typed == used) return;
    if (typed.low < typed.high) return takeRange(typed);
    describeRange(currentQuantizer());
    cost_->setText("A range is two numbers, the lower first.");
}

Quantizer HistogramPage::currentQuantizer() const {
    const Recipe& recipe = snapshot_.recipe;
    const Plan* plan = snapshot_.plan();
    if (const RescaledTensor* smoothed = smoothing(); smoothed != nullptr && smoothed->quantizer)
        return *smoothed->quantizer;
    if (plan != nullptr && plan->quantizers.contains(tensor_) && plan->recipe.ranges == recipe.ranges &&
        plan->recipe.calibration == recipe.calibration)
        return plan->quantizers.at(tensor_);
    const auto chosen = recipe.ranges.find(snapshot_.open->tensorLabels[tensor_]);
    return Quantizer::covering(chosen != recipe.ranges.end() ? chosen->second : rangeBy(recipe.calibration.method),
                               recipe.isSymmetric());
}

void HistogramPage::describeRange(const Quantizer& quantizer) {
    const RangeCost cost = costOf(shownStatistics(), quantizer);
    const bool isApplied =
        showsSmoothed() || (snapshot_.plan() != nullptr && snapshot_.plan()->quantizers.contains(tensor_));
    if (!low_->isModified() && !high_->isModified()) {
        low_->setText(numberText(quantizer.span().low));
        high_->setText(numberText(quantizer.span().high));
    }
    const QString format = quantizer.format() == DType::Int8    ? "INT8"
                           : quantizer.format() == DType::Int16 ? "INT16"
                                                                : "FP8";
    const QString verb = isApplied ? format + " clips" : "INT8 would clip";
    cost_->setText(QString("%1 %2 · about %3").arg(verb, shareText(cost.clipped), sqnrText(cost.sqnr)));
    effect_->setVisible(gradients_.has_value());
    if (!gradients_) return;
    const double loss = showsSmoothed() ? gradients_->lossOf(quantizer, shownStatistics(), smoothing()->scale)
                                        : gradients_->lossOf(quantizer);
    effect_->setText("The output, with only this rounded: " + estimateText(qt(snapshot_.estimates->textOf(loss))));
}

Range HistogramPage::rangeBy(Method method) const {
    const Recipe& recipe = snapshot_.recipe;
    const bool isSymmetric = recipe.isSymmetric();
    if (method == Method::Mse && showsSmoothed())
        return chooseRange(shownStatistics(), smoothing()->scale.rank() > 1 ? Calibration() : kForSmoothedTokens,
                           isSymmetric);
    if (method == Method::Mse && gradients_ && recipe.recovery != Recovery::None && gradients_->relativeLoss(1) > 0)
        return gradients_->bestRange(statistics_, snapshot_.run->records->feeds, isSymmetric);
    return chooseRange(shownStatistics(), {method, recipe.calibration.percentile}, isSymmetric);
}

void HistogramPage::addSides(HistogramPlot::Histograms& shown) const {
    const TensorComparison* other = showsSmoothed() ? nullptr : snapshot_.comparisonOf(tensor_);
    const auto brief = [&](const std::string& title) {
        return fontMetrics().elidedText(qt(title), Qt::ElideMiddle, 150);
    };
    const bool isOfSamples = other != nullptr && !snapshot_.comparison->hasSameSamples;
    const bool isCaptured = snapshot_.run && snapshot_.run->isQuantized;
    shown.firstColour = isOfSamples || isCaptured ? theme().baseline : precisionColour(Precision::Fp32);
    shown.legend = swatch(shown.firstColour, "■",
                          isOfSamples  ? brief(snapshot_.comparison->firstTitle)
                          : isCaptured ? "captured"
                                       : qt(dtypeName(snapshot_.model().typeOf(tensor_))).replace("float32", "FP32"));
    if (showsSmoothed()) shown.legend = swatch(shown.firstColour, "■", "FP32, smoothed");
    if (other != nullptr && !other->second.statistics.bins.empty()) {
        const std::vector<NodeId> layer = Selection::of(tensor_, *snapshot_.open).nodes;
        const Precision precision = !layer.empty() && snapshot_.counterpart.kind == Counterpart::Kind::Recipe
                                        ? snapshot_.decisionOf(layer[0]).precision
                                        : Precision::Fp32;
        const std::optional<double> sqnr = snapshot_.accumulatedSqnr(tensor_);
        shown.second = other->second.statistics;
        shown.step = other->step;
        shown.secondColour = precision != Precision::Fp32 ? precisionColour(precision)
                             : isOfSamples                ? theme().quantized
                                                          : theme().text;
        shown.legend += swatch(
            shown.secondColour, "▬",
            (precision != Precision::Fp32 ? precisionText(precision) : brief(snapshot_.comparison->secondTitle)) +
                (snapshot_.isComparisonStale ? ", out of date"
                 : sqnr                      ? ", " + sqnrText(*sqnr)
                                             : ""));
    }
    if (shown.first.zeros > 0) shown.legend += swatch(theme().text, "●", shareText(shown.first.zeroShare()) + " zeros");
}

void HistogramPage::refresh(bool keepsZoom) {
    const Recipe& recipe = snapshot_.recipe;
    const bool isActivation = !snapshot_.open->constant[tensor_] && snapshot_.model().typeOf(tensor_) == DType::Float32;
    const TensorComparison* theirs =
        snapshot_.comparesWithFile() && isActivation ? snapshot_.comparisonOf(tensor_) : nullptr;
    const bool hasRange = isActivation && snapshot_.records() != nullptr && theirs == nullptr &&
                          (smoothing() == nullptr || showsSmoothed());
    HistogramPlot::Histograms shown{
        .first = shownStatistics(),
        .values = fitsFloat32(values_.values.type()) && !showsSmoothed() ? values_.values : Tensor(),
        .valuesTitle = snapshot_.open->constant[tensor_] ? "" : QString("shaded: sample %1 alone").arg(values_.feed),
        .isEditable = hasRange,
        .title = "Histogram of " + qt(snapshot_.open->titles.tensors[tensor_]) + (showsSmoothed() ? ", smoothed" : ""),
        .logX = logX_->isChecked(),
        .logY = logY_->isChecked(),
        .showsHalfLimits = half_->isChecked()};
    addSides(shown);
    rangeRow_->setVisible(hasRange);
    smoothed_->setVisible(smoothing() != nullptr && snapshot_.counterpart.kind == Counterpart::Kind::Recipe);
    theirs_->setVisible(theirs != nullptr || (smoothing() != nullptr && !hasRange));
    theirs_->setText(
        "This tensor is smoothed, so in these values each channel has its own range. Channels shows them.");
    if (theirs != nullptr) {
        const QString file = qt(snapshot_.comparison->secondTitle);
        theirs_->setText(file + " has no fixed range for this tensor.");
        if (const std::optional<Quantizer>& quantizer = theirs->quantizer) {
            const Range span = shown.range.emplace(quantizer->span());
            shown.legend += swatch(theme().range, "┃", "its range");
            theirs_->setText(QString("%1 rounds it within %2 to %3, which clips %4.")
                                 .arg(file, numberText(span.low), numberText(span.high),
                                      shareText(theirs->clipped.value_or(costOf(statistics_, *quantizer).clipped))));
        }
    }
    if (hasRange) {
        const Quantizer quantizer = currentQuantizer();
        shown.range = quantizer.span();
        shown.legend += swatch(theme().range, "┃", "range");
        methods_->present(shown.first, std::bind_front(&HistogramPage::rangeBy, this), recipe.isSymmetric(), quantizer);
        for (const MethodsTable::Row& row : methods_->methods())
            shown.marks.push_back({methodText(static_cast<Method>(shown.marks.size())), row.range});
        describeRange(quantizer);
        const std::string& label = snapshot_.open->tensorLabels[tensor_];
        reset_->setEnabled(recipe.ranges.contains(label) || recipe.smoothedRanges.contains(label));
    }
    plot_->setHistograms(std::move(shown), keepsZoom);
}

}  // namespace ql
