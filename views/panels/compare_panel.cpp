#include "views/panels/compare_panel.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "core/analysis/evaluation_html.h"
#include "core/compare/report.h"
#include "views/controls.h"
#include "views/legend.h"
#include "views/picture_file.h"
#include "views/plots/comparison_plots.h"
#include "views/tables/table_parts.h"
#include "views/wording.h"

namespace ql {
namespace {

const std::set<int> kColumnsOfValues{1, 2, 5, 6};  // these need equal feeds

QString notesOf(const Comparison& comparison) {
    constexpr size_t kMostListed = 200;
    std::vector<std::string> lines = comparisonSummary(comparison);
    if (!comparison.worstFeeds.empty()) lines.emplace_back("\nThe samples that suffer most");
    for (const auto& [feed, sqnr] : comparison.worstFeeds)
        lines.push_back(formatted("  {}\t{}", decibelText(sqnr), Path(feed).filename()));
    for (const auto& [title, names] : {std::pair(&comparison.firstTitle, &comparison.onlyInFirst),
                                       {&comparison.secondTitle, &comparison.onlyInSecond}}) {
        if (!names->empty()) lines.push_back(formatted("\nOnly in {}: {}", *title, names->size()));
        for (size_t i = 0; i < std::min(names->size(), kMostListed); ++i) lines.push_back("  " + (*names)[i]);
    }
    return qt(joinText(lines, "\n"));
}

}  // namespace

ComparePanel::ComparePanel()
    : against_(menuButton("Compare with")),
      jump_(textButton("First difference", "jump", this, [this] { jump(); })),
      both_(textButton("Calibrate on both", "calibrateOnBoth", this, [this] { emit calibrationOnBothWanted(); })),
      save_(iconButton(Icon::Save, "saveComparison", "Save the report, the table or the plot…", this,
                       [this] { save(); })),
      summary_(elidingLabel()),
      table_(new RowsView("comparison", columns())),
      tabs_(tabBar("compareTabs", {"Depth", "Q–Q", "Channels", "Summary"})),
      plot_(new Plot("comparisonPlot")),
      notes_(new QPlainTextEdit),
      pages_(new QStackedWidget) {
    summary_->setObjectName("comparisonSummary");
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    table_->fitColumns();
    table_->setHint("Run and quantize some nodes, or choose what to compare with.");
    tabs_->setTabToolTip(kDepth, "How far the runs are apart, from the inputs to the outputs");
    both_->setToolTip("Mix the other samples with these, so that the ranges cover both");
    tabs_->setTabToolTip(kFeeds, "The samples that suffer most, and the tensors that have no match");
    notes_->setReadOnly(true);
    notes_->setFrameShape(QFrame::NoFrame);
    pages_->addWidget(plot_);
    pages_->addWidget(notes_);
    pages_->setContentsMargins(4, 2, 8, 0);
    auto* split = new QSplitter;
    split->addWidget(table_);
    split->addWidget(pages_);
    split->setSizes({600, 400});

    auto* legend = new LegendStrip(
        [this] { return snapshot().comparison && snapshot().comparison->equalFeeds > 0 ? errorLegend() : Legend(); });
    QBoxLayout* column = panelColumn(this, controlRow({against_, jump_, both_, legend, tabs_, save_}, legend));
    column->addWidget(summary_);
    column->addWidget(split, 1);
    connect(tabs_, &QTabBar::currentChanged, this, &ComparePanel::showPage);
    connect(table_, &RowsView::itemsChosen, this, [this](const std::vector<int>& items) {
        if (!items.empty()) choose(items.back());
    });
    connect(plot_, &Plot::pointChosen, this, [this](int series, int point) {
        if (tabs_->currentIndex() == kDepth)
            choose(static_cast<int>(plot_->content().series[series].points[point].x()));
    });
}

QMenu* ComparePanel::menu() const { return against_->menu(); }

std::vector<RowsModel::Column> ComparePanel::columns() {
    const auto ofValues = [this](Difference TensorComparison::* which, double (*figure)(const Difference&)) {
        return [=, this](int item) {
            return (rowAt(item).*which).count > 0 ? std::optional(figure(rowAt(item).*which)) : std::nullopt;
        };
    };
    const auto distance = [this](double Distances::* which) {
        return [=, this](int item) {
            const std::optional<Distances>& distances = rowAt(item).distances;
            return distances ? std::optional(*distances.*which) : std::nullopt;
        };
    };
    const auto sqnr = [](const Difference& difference) { return difference.sqnr(); };
    const auto isStale = [this] { return snapshot().isComparisonStale; };
    const auto brief = [](double figure) { return QString::number(figure, 'g', 2); };
    return {{"Tensor", 30,
             [this](int item) {
                 const TensorComparison& row = rowAt(item);
                 const auto& titles = snapshot().open->titles.tensors;
                 return qt(row.isWeight ? row.name + " (weights)" : titles.has(row.id) ? titles[row.id] : row.name);
             }},
            sqnrColumn("Local", "SQNR of rounding this tensor, by itself", ofValues(&TensorComparison::local, sqnr),
                       isStale),
            sqnrColumn("Accumulated", "SQNR against the reference run", ofValues(&TensorComparison::accumulated, sqnr),
                       isStale),
            {"JS",
             8,
             {},
             distance(&Distances::jensenShannon),
             brief,
             "Jensen–Shannon distance between the histograms, from 0 to 1"},
            {"Clipped",
             9,
             {},
             [this](int item) { return rowAt(item).clipped; },
             shareText,
             "The share of values beyond the INT8 range; with other samples, of theirs"},
            {"Cosine",
             9,
             {},
             ofValues(&TensorComparison::accumulated, [](const Difference& each) { return each.cosine(); }),
             [](double figure) { return QString::number(figure, 'f', 5); }},
            {"Largest error",
             13,
             {},
             ofValues(&TensorComparison::accumulated, [](const Difference& each) { return each.largest; }),
             numberText},
            {"KS", 8, {}, distance(&Distances::kolmogorovSmirnov), brief, "Kolmogorov–Smirnov distance, from 0 to 1"},
            {"Wasserstein", 12, {}, distance(&Distances::wasserstein), brief, "In the tensor's own units"}};
}

void ComparePanel::choose(int item) {
    if (snapshot().open->constant.has(rowAt(item).id)) emit selected(Selection::of(rowAt(item).id, *snapshot().open));
}

void ComparePanel::jump() {
    const Comparison* comparison = snapshot().comparison.get();
    if (comparison == nullptr) return;
    const TensorComparison* broken = comparison->firstNotFinite();
    const TensorComparison* row = broken != nullptr && (broken->breaks() || comparison->firstDivergence() == nullptr)
                                      ? broken
                                      : comparison->firstDivergence();
    if (row != broken && !comparison->hasSameSamples && comparison->firstDivergentLayer() != nullptr)
        row = comparison->firstDivergentLayer();
    if (row != nullptr) choose(comparison->rows[row->id]);
}

void ComparePanel::refresh(Change change) {
    const Comparison* comparison = snapshot().comparison.get();
    if (change.snapshot) {
        const TensorComparison* broken = comparison != nullptr ? comparison->firstNotFinite() : nullptr;
        const QString summary = comparison != nullptr ? qt(joinText(comparisonSummary(*comparison), " ")) : "";
        table_->rows().setCount(comparison != nullptr ? static_cast<int>(comparison->tensors.size()) : 0);
        const bool isOfSamples = comparison != nullptr && comparison->equalFeeds == 0;
        const QString parting = comparison != nullptr ? qt(divergenceSentence(*comparison)) : "";
        summary_->setText(snapshot().isComparisonStale && comparison != nullptr
                              ? "Out of date"
                              : (parting + " " + QString(summary).remove(parting)).trimmed());
        table_->leaveOut(isOfSamples ? kColumnsOfValues : std::set<int>());
        both_->setVisible(isOfSamples && snapshot().counterpart.kind == Counterpart::Kind::Samples &&
                          snapshot().recipe.data.moreSamples != snapshot().counterpart.path);
        summary_->setToolTip(plainTooltip(summary));
        jump_->setText(broken != nullptr && broken->breaks() ? "First NaN or infinity"
                       : parting.isEmpty()                   ? "First difference"
                                                             : "First layer that differs");
        jump_->setEnabled(comparison != nullptr && (broken != nullptr || comparison->firstDivergence() != nullptr));
        save_->setEnabled(comparison != nullptr);
        update();
    }
    table_->markItems(snapshot().comparisonOf(selection().tensor) != nullptr
                          ? std::vector{comparison->rows[selection().tensor]}
                          : std::vector<int>());
    showPage();
}

void ComparePanel::showPage() {
    const int page = tabs_->currentIndex();
    const std::shared_ptr<const Comparison>& comparison = snapshot().comparison;
    const TensorComparison* row = snapshot().comparisonOf(selection().tensor);
    const bool plots = comparison && (page == kDepth || (page != kFeeds && row != nullptr));
    pages_->setCurrentIndex(plots ? 0 : 1);
    if (!plots)
        return notes_->setPlainText(!comparison      ? ""
                                    : page == kFeeds ? notesOf(*comparison)
                                                     : "Select a tensor that both runs have.");
    plot_->setContent(page == kDepth       ? depthPlot(comparison, selection().tensor)
                      : page == kQuantiles ? quantilePlot(*comparison, *row)
                                           : channelPlot(*comparison, *row));
}

void ComparePanel::save() {
    const auto prepare = [this, now = snapshot(),
                          comparison = snapshot().comparison](const QString& path) -> std::function<std::string()> {
        if (path.endsWith(".csv", Qt::CaseInsensitive)) return [comparison] { return comparisonCsv(*comparison); };
        if (isPicture(path)) return plot_->offer({}).prepare(path);
        const bool isOfRecipe = comparison->secondTitle == kThisRecipe && !now.isComparisonStale;
        return [=] {
            return comparisonHtml(*comparison, isOfRecipe ? accuracyHtml(now.currentEvaluation(), &now.recipe) : "");
        };
    };
    emit fileOffered(
        {"Save Comparison", ".comparison.html",
         "The report (*.html);;The table (*.csv);;This plot's picture (*.png);;This plot's drawing (*.svg)", prepare});
}

}  // namespace ql
