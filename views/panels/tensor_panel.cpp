#include "views/panels/tensor_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "core/analysis/attempts_report.h"
#include "core/quant/statistics/rebin.h"
#include "views/controls.h"
#include "views/plots/channel_plots.h"
#include "views/plots/histogram_page.h"
#include "views/plots/outliers_page.h"
#include "views/plots/values_page.h"
#include "views/tables/table_parts.h"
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

}  // namespace

TensorPanel::TensorPanel()
    : tabs_(tabBar("tensorTabs", {"Histogram", "Channels", "Values", "Outliers"})),
      pin_(menuButton("Pin")),
      save_(iconButton(Icon::Save, "saveTensor", "Save the plot or the values…", this, [this] { save(); })),
      name_(plainLabel()),
      summary_(new QLabel),
      hint_(hintLabel()),
      histogram_(new HistogramPage),
      channels_(new Plot("channels")),
      valuesPage_(new ValuesPage),
      outliers_(new OutliersPage),
      pages_(new QStackedWidget) {
    name_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    name_->setObjectName("tensorName");
    tabs_->setTabToolTip(kOutliers,
                         "Why a layer is hard: its input by channel and by token, before and after smoothing");
    pin_->setObjectName("pin");
    pin_->setIcon(icon(Icon::Pin));
    pin_->setToolTip("Pin this histogram, to lay others over it (Ctrl+P)");
    hint_->setObjectName("histogramHint");
    summary_->setObjectName("statistics");
    summary_->setTextFormat(Qt::RichText);
    summary_->setWordWrap(true);
    summary_->setForegroundRole(QPalette::PlaceholderText);
    for (QLabel* label : {name_, summary_}) label->setFont(smallerFont(font()));
    for (QWidget* page : std::array<QWidget*, 5>{histogram_, channels_, valuesPage_, outliers_, hint_})
        pages_->addWidget(page);

    pages_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    pages_->setMinimumHeight(300);

    auto* top = new QHBoxLayout;
    top->addWidget(tabs_);
    top->addStretch();
    top->addWidget(save_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 0, 8, 4);
    column->setSpacing(3);
    column->addLayout(top);
    column->addLayout(controlRow({name_, pin_}, name_));
    column->addWidget(pages_, 1);
    column->addWidget(summary_);
    connect(tabs_, &QTabBar::currentChanged, this, &TensorPanel::showPage);
    connect(valuesPage_, &ValuesPage::otherValuesWanted, this, [this] {
        values_.reset();
        showPage();
    });
}

void TensorPanel::refresh(Change change) {
    if (change.model || (!isWeight() && snapshot().run != valuesRun_)) values_.reset();
    if (change.tensor || change.snapshot || change.nodes) showPage();
}

TensorId TensorPanel::shownTensor() const {
    return tabs_->currentIndex() == kOutliers ? OutliersPage::tensorFor(*snapshot().open, selection())
                                              : selection().tensor;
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
    if (record != nullptr && (tabs_->currentIndex() == kChannels || tabs_->currentIndex() == kOutliers))
        return "It has no channels, or their number varies.";
    if (record != nullptr)
        return record->statistics.count > 0 ? "Every finite value is zero." : "It has no finite value.";
    if (snapshot().isRunning) return "Running…";
    if (snapshot().run) return "No sample gave this tensor a value.";
    return snapshot().feeds == 0
               ? "Choose samples, then Run, to see this activation.\nWeights need no run: click one above."
               : "Run (Ctrl+R) to see this activation.";
}

const TensorRecord* TensorPanel::shownRecord() const {
    if (!isWeight()) return snapshot().recordOf(shownTensor());
    return values_ && values_->record.isRecorded ? &values_->record : nullptr;
}

/// With the samples at hand, any feed's values can be computed again.
std::vector<uint64_t> TensorPanel::feedsToShow() const {
    if (isWeight() || !snapshot().run) return {};
    if (!snapshot().canMeasure()) return snapshot().run->keptFeeds;
    std::vector<uint64_t> feeds(std::min(snapshot().feeds, snapshot().run->records->feeds));
    std::iota(feeds.begin(), feeds.end(), 0);
    return feeds;
}

void TensorPanel::openSample(uint64_t feed) {
    valuesPage_->chooseFeed(feed);
    if (tabs_->currentIndex() != kOutliers) tabs_->setCurrentIndex(kValues);
}

QMenu* TensorPanel::pinMenu() const { return pin_->menu(); }

void TensorPanel::pin(bool ofOtherRun) {
    const TensorComparison* row = snapshot().comparisonOf(shownTensor());
    const TensorRecord* record = shownRecord();
    if (ofOtherRun) record = row != nullptr && !snapshot().isComparisonStale ? &row->second : nullptr;
    if (record == nullptr || record->statistics.bins.empty()) return;
    const DataFiles& files = snapshot().recipe.data;
    std::string run = fileNameOf(isWeight() || files.samples.empty() ? files.model : files.samples);
    if (ofOtherRun)
        run = snapshot().comparison->secondTitle == kThisRecipe ? ql::summaryOf(Attempt{.recipe = snapshot().recipe})
                                                                : snapshot().comparison->secondTitle;
    emit pinned(qt(formatted("{} · {}", snapshot().open->titles.tensors[shownTensor()], run)), record->statistics);
}

void TensorPanel::showPage() {
    if (!snapshot().open) return;
    const TensorId tensor = shownTensor();
    if (values_ && values_->tensor != tensor) values_.reset();
    const auto page = static_cast<Page>(tabs_->currentIndex());
    if (page == kValues && !isWeight() && valuesPage_->showsError() && snapshot().outcome != valuesOutcome_)
        values_.reset();
    valuesPage_->setFeeds(feedsToShow());
    const TensorRecord* seen = snapshot().recordOf(tensor);
    const bool needsValues =
        seen != nullptr && (page >= kValues || isNarrow({seen->statistics.min, seen->statistics.max}));
    if (!values_ && (isWeight() || needsValues)) {
        values_ = {tensor, valuesPage_->feed()};
        valuesRun_ = snapshot().run;
        valuesOutcome_ = valuesPage_->showsError() && page == kValues ? snapshot().outcome : nullptr;
        emit valuesWanted(tensor, valuesPage_->feed(), valuesPage_->showsError() && page == kValues);
    }
    const TensorRecord* record = shownRecord();
    pin_->setEnabled(record != nullptr && !record->statistics.bins.empty());
    const QString name = tensor.valid() ? (tensor != selection().tensor ? "Its input: " : "") +
                                              qt(snapshot().open->titles.tensors[tensor])
                                        : "";
    name_->setText(
        name_->fontMetrics().elidedText(name.simplified(), Qt::ElideMiddle, width() - 24 - pin_->sizeHint().width()));
    name_->setToolTip(plainTooltip(name));
    summary_->setText(record != nullptr ? summaryOf(record->statistics, snapshot().comparisonOf(tensor)) : "");
    hint_->setText(whyEmpty(record));

    const bool isEmpty = record == nullptr || (page == kHistogram && record->statistics.bins.empty()) ||
                         ((page == kChannels || page == kOutliers) && record->channels.min.empty());
    pages_->setCurrentIndex(isEmpty ? kHint : page);
    save_->setEnabled(!isEmpty);
    if (isEmpty) return;
    if (page == kHistogram)
        histogram_->present(snapshot(), tensor, record->statistics, values_.value_or(TensorValues()));
    if (page == kChannels) channels_->setContent(channelRangePlot(snapshot(), tensor, *record));
    if (page == kOutliers && values_) outliers_->present(snapshot(), *record, *values_);
    if (page == kValues && values_) valuesPage_->setValues(name, *values_, isWeight(), record->channelAxis == 1);
}

void TensorPanel::save() {
    const int page = tabs_->currentIndex();
    emit fileOffered(page == kHistogram  ? histogram_->plot().offer(".histogram")
                     : page == kChannels ? channels_->offer(".channels")
                     : page == kOutliers ? outliers_->offer()
                                         : valuesPage_->offer(".values"));
}

}  // namespace ql
