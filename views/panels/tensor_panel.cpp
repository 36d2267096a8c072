#include "views/panels/tensor_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "core/quant/statistics/rebin.h"
#include "views/controls.h"
#include "views/plots/histogram_page.h"
#include "views/plots/histogram_plot.h"
#include "views/plots/values_page.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

/// As rich text.
QString summaryOf(const Statistics& statistics, const TensorComparison* other) {
    QStringList parts;
    if (statistics.count > 0)
        parts << "min " + numberText(statistics.min) << "max " + numberText(statistics.max)
              << "mean " + numberText(statistics.mean) << "std " + numberText(statistics.deviation());
    parts.replaceInStrings(" ", "&nbsp;");
    const auto warn = [&](const Statistics& side, const QString& where) {
        for (const auto& [count, what] : {std::pair(side.nans, "NaN"), {side.infs, "infinite"}})
            if (count > 0)
                parts << QString("<b style='color:%1'>%2&nbsp;%3%4</b>")
                             .arg(theme().error.name())
                             .arg(count)
                             .arg(what, where);
    };
    warn(statistics, "");
    if (other != nullptr && other->breaks()) warn(other->second.statistics, " in the other run");
    return parts.join(" · ");
}

/// Both ends of each channel's own range, in the source's terms.
void addSmoothedRanges(const Plan* plan, TensorId id, size_t channels, Plot::Content& content) {
    if (plan == nullptr || !plan->toSource.contains(id)) return;
    const RescaledTensor& rescaled = plan->toSource.at(id);
    if (!rescaled.quantizer || rescaled.scale.size() != channels) return;
    const Range span = rescaled.quantizer->span();
    for (const double end : {span.low, span.high}) {
        Plot::Series ends{"smoothed range", theme().range, Plot::Series::Style::Dots};
        for (const float value : rescaled.toSource(Tensor::scalar(static_cast<float>(end))).values<float>())
            ends.points << QPointF(static_cast<double>(ends.points.size()), value);
        content.series.insert(content.series.begin(), ends);
    }
}

}  // namespace

TensorPanel::TensorPanel()
    : tabs_(tabBar("tensorTabs", {"Histogram", "Channels", "Values"})),
      save_(iconButton(Icon::Save, "saveTensor", "Save the plot or the values…", this, [this] { save(); })),
      name_(plainLabel()),
      summary_(new QLabel),
      hint_(hintLabel()),
      histogram_(new HistogramPage),
      channels_(new Plot("channels")),
      valuesPage_(new ValuesPage),
      pages_(new QStackedWidget) {
    name_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    name_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    hint_->setObjectName("histogramHint");
    summary_->setObjectName("statistics");
    summary_->setTextFormat(Qt::RichText);
    summary_->setWordWrap(true);
    summary_->setForegroundRole(QPalette::PlaceholderText);
    for (QLabel* label : {name_, summary_}) label->setFont(smallerFont(font()));
    for (QWidget* page : std::array<QWidget*, 4>{histogram_, channels_, valuesPage_, hint_}) pages_->addWidget(page);

    auto* top = new QHBoxLayout;
    top->addWidget(tabs_);
    top->addWidget(name_, 1);
    top->addWidget(save_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 0, 8, 4);
    column->setSpacing(3);
    column->addLayout(top);
    column->addWidget(pages_, 1);
    column->addWidget(summary_);
    connect(tabs_, &QTabBar::currentChanged, this, &TensorPanel::showPage);
    connect(valuesPage_, &ValuesPage::feedChosen, this, [this] {
        values_.reset();
        showPage();
    });
}

void TensorPanel::refresh(Change change) {
    if (change.tensor || (!isWeight() && snapshot().run != valuesRun_)) values_.reset();
    if (change.tensor || change.snapshot) showPage();
}

void TensorPanel::takeValues(const TensorValues& values) {
    if (!values_ || values.tensor != values_->tensor || values.feed != values_->feed) return;
    values_ = values;
    showPage();
}

QString TensorPanel::whyEmpty(const TensorRecord* record) const {
    if (!selection().tensor.valid()) return "Click a node to see its histogram.";
    if (isWeight() && record == nullptr)
        return values_ && !values_->problem.empty() ? qt(values_->problem) : "Reading the weights…";
    if (record != nullptr && tabs_->currentIndex() == kChannels) return "It has no channels, or their number varies.";
    if (record != nullptr)
        return record->statistics.count > 0 ? "Every finite value is zero." : "It has no finite value.";
    if (snapshot().run) return "No sample gave this tensor a value.";
    return snapshot().feeds == 0
               ? "Choose samples, then Run, to see this activation.\nWeights need no run: click one above."
               : "Run (Ctrl+R) to see this activation.";
}

void TensorPanel::showPage() {
    if (!snapshot().open) return;
    const TensorId tensor = selection().tensor;
    const auto page = static_cast<Page>(tabs_->currentIndex());
    valuesPage_->setFeeds(isWeight() || !snapshot().run ? std::vector<uint64_t>() : snapshot().run->keptFeeds);
    const TensorRecord* seen = snapshot().recordOf(tensor);
    const bool needsValues =
        seen != nullptr && (page == kValues || isNarrow({seen->statistics.min, seen->statistics.max}));
    if (!values_ && (isWeight() || needsValues)) {
        values_ = {tensor, valuesPage_->feed()};
        valuesRun_ = snapshot().run;
        emit valuesWanted(tensor, valuesPage_->feed());
    }
    const TensorRecord* record = !isWeight()                             ? seen
                                 : values_ && values_->record.isRecorded ? &values_->record
                                                                         : nullptr;
    const QString name = tensor.valid() ? qt(snapshot().model()[tensor].name) : "";
    name_->setText(name_->fontMetrics().elidedText(name.simplified(), Qt::ElideLeft,
                                                   std::max(width() - tabs_->sizeHint().width() - 60, 60)));
    name_->setToolTip(plainTooltip(name));
    summary_->setText(record != nullptr ? summaryOf(record->statistics, snapshot().comparisonOf(tensor)) : "");
    hint_->setText(whyEmpty(record));

    const bool isEmpty = record == nullptr || (page == kHistogram && record->statistics.bins.empty()) ||
                         (page == kChannels && record->channels.min.empty());
    pages_->setCurrentIndex(isEmpty ? kHint : page);
    save_->setEnabled(!isEmpty);
    if (isEmpty) return;
    if (page == kHistogram)
        histogram_->present(snapshot(), tensor, record->statistics, values_.value_or(TensorValues()));
    if (page == kChannels) showChannels(*record);
    if (page == kValues && values_)
        valuesPage_->setValues(values_->values, isWeight(),
                               values_->problem.empty() ? "Reading…" : qt(values_->problem));
}

void TensorPanel::showChannels(const TensorRecord& record) {
    using Style = Plot::Series::Style;
    const auto count = static_cast<double>(record.channels.min.size());
    Plot::Content content{{QString("channel, on axis %1").arg(record.channelAxis), false,
                           Range{-0.5 - count / 50, count - 0.5 + count / 50}, indexText},
                          {},
                          {{"max", theme().quantized, Style::Dots}, {"min", theme().baseline, Style::Dots}}};
    for (size_t channel = 0; channel < record.channels.min.size(); ++channel) {
        if (record.channels.min[channel] > record.channels.max[channel]) continue;  // it has no finite value
        content.series[0].points << QPointF(static_cast<double>(channel), record.channels.max[channel]);
        content.series[1].points << QPointF(static_cast<double>(channel), record.channels.min[channel]);
    }
    if (const Plan* plan = snapshot().plan(); plan != nullptr && plan->quantizers.contains(selection().tensor)) {
        const Range span = plan->quantizers.at(selection().tensor).span();
        for (const double end : {span.low, span.high})
            content.series.push_back({"range", theme().range, Style::Guide, {{-0.5, end}, {count - 0.5, end}}});
    }
    addSmoothedRanges(snapshot().plan(), selection().tensor, record.channels.min.size(), content);
    content.y.title = "min and max";
    channels_->setContent(std::move(content));
}

void TensorPanel::save() {
    const int page = tabs_->currentIndex();
    emit fileOffered(page == kHistogram  ? histogram_->plot().offer(".histogram")
                     : page == kChannels ? channels_->offer(".channels")
                                         : valuesPage_->offer(".values"));
}

}  // namespace ql
