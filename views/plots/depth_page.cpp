#include "views/plots/depth_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QStackedWidget>
#include <QToolButton>

#include "core/project/overviews.h"
#include "views/controls.h"
#include "views/plots/overview_plot.h"
#include "views/tables/table_parts.h"

namespace ql {
namespace {

/// Returns the tensors that stand for these nodes in an overview: their results and their weights.
std::set<TensorId> tensorsOf(const std::vector<NodeId>& nodes, const OpenModel& open) {
    std::set<TensorId> tensors;
    for (const NodeId id : nodes) {
        if (!id.valid()) continue;
        tensors.insert(open.resultOf(id));
        for (const TensorId input : (*open.model)[open.groups.head[id]].inputs)
            if (input.valid() && open.constant[input]) tensors.insert(input);
    }
    return tensors;
}

}  // namespace

DepthPage::DepthPage()
    : kind_(new QComboBox),
      logarithmic_(new QCheckBox("log |x|")),
      acrossBlocks_(new QCheckBox("Across blocks")),
      firstOutliers_(textButton("First outliers", "firstOutliers", this,
                                [this] {
                                    if (const Overview::Column* column = plot_->overview().firstOutliers())
                                        emit selected(Selection::of(column->tensor, *snapshot().open));
                                })),
      controls_(new QWidget),
      hint_(hintLabel()),
      plot_(new OverviewPlot),
      pages_(new QStackedWidget) {
    kind_->setObjectName("overviewKind");
    kind_->setAccessibleName("Tensors");
    kind_->addItems({"Activations", "Weights"});
    logarithmic_->setObjectName("overviewLog");
    logarithmic_->setChecked(true);
    acrossBlocks_->setObjectName("acrossBlocks");
    acrossBlocks_->setToolTip("Show only the selected layer, in each of the repeated blocks");
    firstOutliers_->setToolTip(
        "Select the first tensor whose greatest value is over 16 times its 99.9th percentile, or its median channel's");
    controls_->setLayout(controlRow({kind_, logarithmic_, firstOutliers_, acrossBlocks_}, nullptr));
    controls_->layout()->setContentsMargins({});
    pages_->addWidget(hint_);
    pages_->addWidget(plot_);
    panelColumn(this)->addWidget(pages_);

    connect(kind_, &QComboBox::currentIndexChanged, this, &DepthPage::compute);
    for (const QCheckBox* box : {logarithmic_, acrossBlocks_})
        connect(box, &QCheckBox::toggled, this, &DepthPage::plot);
    connect(plot_, &OverviewPlot::tensorChosen, this,
            [this](TensorId tensor) { emit selected(Selection::of(tensor, *snapshot().open)); });
    connect(&jobs_, &Jobs::failed, hint_, &QLabel::setText);
}

const Repeats::Row* DepthPage::repeatedLayer() const {
    return selection().nodes.empty() ? nullptr : snapshot().open->repeats.rowOf(selection().nodes.back());
}

void DepthPage::refresh(Change change) {
    acrossBlocks_->setVisible(!snapshot().open->repeats.tables().empty());
    acrossBlocks_->setEnabled(repeatedLayer() != nullptr);
    if (change.snapshot) compute();
    const bool isNewLayer = acrossBlocks_->isChecked() && repeatedLayer() != plottedLayer_;
    change.snapshot || isNewLayer ? plot() : markSelection();
}

void DepthPage::compute() {
    const Snapshot& now = snapshot();
    Sources sources{now.open, nullptr, nullptr, now.isComparisonStale ? nullptr : now.comparison,
                    kind_->currentIndex() == 1};
    if (!sources.ofWeights)
        std::tie(sources.run, sources.outcome) = std::pair(now.run, now.comparesWithFile() ? nullptr : now.outcome);
    const bool isWaiting = !sources.ofWeights && !sources.run;
    if (isWaiting)
        hint_->setText(now.isRunning ? "Running…"
                                     : "Choose samples, then Run, to see every activation. Weights need no run.");
    if (sources == sources_) return;
    if (sources.open != sources_.open || sources.ofWeights != sources_.ofWeights || isWaiting) whole_ = nullptr;
    jobs_.dispose(std::make_shared<const Sources>(std::exchange(sources_, sources)));
    plot();
    if (isWaiting) return jobs_.drop(Lane::Draw);
    hint_->setText(sources.ofWeights ? "Reading the weights…" : "");
    jobs_.start(Lane::Draw, {}, [this, sources](const Jobs::Context& job) {
        const Plan* plan = sources.outcome ? &sources.outcome->plan : nullptr;
        const auto made = std::make_shared<const Overview>(
            sources.ofWeights ? weightOverview(*sources.open, sources.comparison.get(), job.progress)
                              : activationOverview(*sources.open, *sources.run->records, plan, sources.comparison.get(),
                                                   job.progress));
        job.post([this, made] {
            whole_ = made;
            hint_->setText("There are none to show.");
            plot();
        });
    });
}

void DepthPage::plot() {
    const bool wasShown = pages_->currentWidget() == plot_;
    pages_->setCurrentIndex(whole_ && !whole_->columns.empty() ? 1 : 0);
    firstOutliers_->setEnabled(false);
    if (!whole_) return;
    const Repeats::Row* layer = acrossBlocks_->isChecked() ? repeatedLayer() : nullptr;
    std::shared_ptr<const Overview> shown = whole_;
    if (layer != nullptr) {
        Overview some{whole_->firstTitle, whole_->secondTitle};
        const std::set<TensorId> tensors = tensorsOf(layer->nodes, *snapshot().open);
        std::ranges::copy_if(whole_->columns, std::back_inserter(some.columns),
                             [&](const Overview::Column& column) { return tensors.contains(column.tensor); });
        shown = std::make_shared<const Overview>(std::move(some));
    }
    plot_->setOverview(shown, logarithmic_->isChecked(), std::exchange(plottedLayer_, layer) == layer && wasShown);
    firstOutliers_->setEnabled(shown->firstOutliers() != nullptr);
    markSelection();
}

void DepthPage::markSelection() {
    const bool isOneTensor = selection().nodes.size() < 2 && snapshot().open->constant.has(selection().tensor) &&
                             snapshot().open->constant[selection().tensor] == sources_.ofWeights;
    plot_->select(isOneTensor ? std::set{selection().tensor} : tensorsOf(selection().nodes, *snapshot().open));
}

FileOffer DepthPage::offer() const { return plot_->offer(".overview"); }

}  // namespace ql
