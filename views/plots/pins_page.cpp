#include "views/plots/pins_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QListWidget>
#include <QSplitter>
#include <QToolButton>

#include <QEvent>
#include "core/quant/statistics/rebin.h"
#include "views/controls.h"
#include "views/plots/histogram_plot.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

/// Okabe and Ito's colours, which the colour-blind can tell apart.
QColor colourOfPin(int row) {
    constexpr std::array<QRgb, 7> kColours{0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7, 0xE69F00, 0x56B4E9, 0x999999};
    return kColours[row % kColours.size()];
}

}  // namespace

PinsPage::PinsPage()
    : logX_(new QCheckBox("log |x|")),
      logY_(new QCheckBox("log y")),
      controls_(new QWidget),
      list_(new QListWidget),
      plot_(new Plot("pinsPlot")) {
    logY_->setChecked(true);
    list_->setObjectName("pins");
    list_->setAccessibleName("Pinned histograms");
    list_->setFrameShape(QFrame::NoFrame);
    list_->setTextElideMode(Qt::ElideMiddle);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->addAction("Unpin", QKeySequence::Delete, this, &PinsPage::unpin)->setShortcutContext(Qt::WidgetShortcut);
    QLabel* hint = hintLabel();
    hint->setText("Ctrl+P pins the selected tensor's histogram.");
    hint->setWordWrap(false);
    controls_->setLayout(
        controlRow({logX_, logY_, textButton("Unpin", "unpin", this, [this] { unpin(); }), hint}, nullptr));
    controls_->layout()->setContentsMargins({});
    auto* split = new QSplitter;
    split->addWidget(list_);
    split->addWidget(plot_);
    split->setSizes({380, 620});
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(4, 2, 0, 0);
    column->addWidget(split);
    for (const QCheckBox* box : {logX_, logY_}) connect(box, &QCheckBox::toggled, this, &PinsPage::plot);
    connect(list_, &QListWidget::itemChanged, this, &PinsPage::plot);
    plot();
}

void PinsPage::pin(const QString& title, const Statistics& statistics) {
    pins_.push_back(statistics);
    auto* item = new QListWidgetItem(title);
    item->setCheckState(Qt::Checked);
    item->setToolTip(plainTooltip(title));
    list_->addItem(item);
    list_->setCurrentItem(item);
    plot();
}

void PinsPage::unpin() {
    const int row = list_->currentRow();
    if (row < 0) return;
    pins_.erase(pins_.begin() + row);
    delete list_->takeItem(row);
    plot();
}

void PinsPage::plot() {
    constexpr int kBins = 160;
    const QSignalBlocker quiet(list_);
    const bool logX = logX_->isChecked();
    std::vector<int> rows;
    Range span{HUGE_VAL, -HUGE_VAL};
    double step = 0;
    for (int row = 0; row < list_->count(); ++row) {
        list_->item(row)->setData(Qt::DecorationRole, colourOfPin(row));
        if (list_->item(row)->checkState() != Qt::Checked) continue;
        const Statistics& pin = pins_[rows.emplace_back(row)];
        const Range own = logX ? magnitudesOf(pin) : Range{pin.min, pin.max};
        span = {std::min(span.low, own.low), std::max(span.high, own.high)};
        step = std::max(step, combStep(pin));
    }
    if (rows.empty()) return plot_->setContent({});

    const BinGrid grid = logX ? logarithmicGrid(span, kBins) : linearGrid(span, kBins, step);
    std::vector<std::vector<double>> shares;
    Range seen{1, 1e-12};
    for (const int row : rows)
        for (const double share : shares.emplace_back(sharesOn(grid, pins_[row])))
            if (share > 0)
                seen = {std::min(seen.low, std::max(share, 1 / static_cast<double>(pins_[row].count))),
                        std::max(seen.high, share)};
    const Range height =
        logY_->isChecked() ? Range{std::min(seen.low, seen.high / 10) / 2, seen.high * 2} : Range{0, seen.high * 1.06};
    Plot::Content content{{{}, logX, Range{grid.edges.front(), grid.edges.back()}, {}, logX ? "magnitude" : "value"},
                          {{}, logY_->isChecked(), height, shareTick, "share of the values"}};
    for (size_t i = 0; i < rows.size(); ++i)
        content.series.push_back({list_->item(rows[i])->text(), colourOfPin(rows[i]), Plot::Series::Style::Line,
                                  outlineOf(grid, shares[i], height.low)});
    content.title = "Pinned histograms";
    plot_->setContent(std::move(content));
}

void PinsPage::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) plot();
}

FileOffer PinsPage::offer() const { return plot_->offer(".pinned"); }

}  // namespace ql
