#include "views/plots/by_sample_page.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSplitter>

#include "views/controls.h"
#include "views/plots/plot.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

QString titleOf(const RangesBySample::Sample& sample) {
    return qt(sample.words.empty() ? fileNameOf(sample.name) : sample.words);
}

}  // namespace

BySamplePage::BySamplePage() : verdict_(elidingLabel()), plot_(new Plot("bySamplePlot")) {
    const auto endOf = [this](double Range::* end) {
        return [this, end](int item) { return std::optional(ranges_.samples[item].range.*end); };
    };
    table_ = new RowsView("bySample", {{"Rank", 7, [](int item) { return QString::number(item + 1); }},
                                       {"Min", 9, {}, endOf(&Range::low), numberText, {}, {}, true},
                                       {"Max", 9, {}, endOf(&Range::high), numberText},
                                       {"  Sample; click to open it", 20,
                                        [this](int item) { return "  " + titleOf(ranges_.samples[item]); }}});
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    verdict_->setObjectName("bySampleVerdict");
    auto* split = new QSplitter;
    split->addWidget(table_);
    split->addWidget(plot_);
    split->setSizes({560, 440});
    panelColumn(this)->addWidget(split);

    connect(table_, &RowsView::itemsChosen, this, [this](const std::vector<int>& items) {
        if (!items.empty()) emit sampleChosen(ranges_.samples[items.back()].feed);
    });
    connect(plot_, &Plot::pointChosen, this, [this](int /*series*/, int point) {
        table_->markItems({point / 2});
        emit sampleChosen(ranges_.samples[point / 2].feed);
    });
}

QWidget* BySamplePage::controls() const { return verdict_; }

void BySamplePage::refresh(Change /*change*/) {
    const TensorId tensor = snapshot().recordOf(selection().tensor) != nullptr ? selection().tensor : TensorId();
    if (std::exchange(run_, snapshot().run) != snapshot().run || tensor != ranges_.tensor) {
        table_->rows().setCount(0);
        table_->markItems({});
        ranges_ = {tensor};
        if (tensor.valid()) emit rangesWanted(tensor);
    }
    table_->setHint(tensor.valid() ? "Running each sample…"
                                   : "Run, and select a node, to see which samples stretch its range.");
    showRanges();
}

void BySamplePage::takeRanges(const RangesBySample& ranges) {
    if (ranges.tensor != ranges_.tensor) return;
    ranges_ = ranges;
    table_->setHint("No sample's values are at hand.");
    showRanges();
}

void BySamplePage::showRanges() {
    const std::vector<RangesBySample::Sample>& samples = ranges_.samples;
    table_->rows().setCount(static_cast<int>(samples.size()));
    Plot::Content content{
        {"sample", false, {}, indexText}, {"min and max"}, {{"", theme().baseline, Plot::Series::Style::Dots}}};
    for (const RangesBySample::Sample& sample : samples)
        for (const double end : {sample.range.low, sample.range.high})
            content.series[0].points << QPointF(static_cast<double>(sample.number), end);
    verdict_->clear();
    if (!samples.empty()) {
        const QString name = qt(snapshot().open->titles.tensors[ranges_.tensor]);
        content.title = name + " by sample";
        content.describe = [this](int /*series*/, int point) { return titleOf(ranges_.samples[point / 2]).left(80); };
        if (const Plan* plan = snapshot().plan(); plan != nullptr && plan->quantizers.contains(ranges_.tensor))
            for (const Range span = plan->quantizers.at(ranges_.tensor).span();
                 const double end : {span.low, span.high})
                content.series.push_back({"quantized range",
                                          theme().range,
                                          Plot::Series::Style::Guide,
                                          {{0, end}, {content.series[0].points.boundingRect().right(), end}}});
        verdict_->setText(QString("One sample reaches %1, and the median one %2, in %3")
                              .arg(numberText(samples.front().magnitude()),
                                   numberText(samples[samples.size() / 2].magnitude()), name));
    }
    plot_->setContent(std::move(content), !samples.empty());
}

FileOffer BySamplePage::offer() const {
    FileOffer offered = plot_->offer(".samples");
    offered.prepare = [this, picture = offered.prepare](const QString& path) -> std::function<std::string()> {
        if (!path.endsWith(".csv", Qt::CaseInsensitive)) return picture(path);
        return [bytes = table_->rows().csv()] { return bytes; };
    };
    return offered;
}

}  // namespace ql
