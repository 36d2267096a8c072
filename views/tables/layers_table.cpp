#include "views/tables/layers_table.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPainter>
#include <QScopedValueRollback>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>
#include <QTableView>

#include "views/tables/layers_model.h"
#include "views/theme.h"

namespace ql {
namespace {

class BarsDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        const auto bars = index.data(LayersModel::kBarsRole).value<QList<double>>();
        const QRectF area = option.rect.adjusted(8, 3, -6, -3);
        const QColor colour =
            option.state.testFlag(QStyle::State_Selected) ? option.palette.highlightedText().color() : theme().baseline;
        const double width = area.width() / static_cast<double>(bars.size());
        for (int i = 0; i < bars.size(); ++i) {
            const double height = bars[i] > 0 ? std::max(1.0, bars[i] * area.height()) : 0;
            painter->fillRect(QRectF(area.left() + i * width, area.bottom() - height, width, height), colour);
        }
    }
};

}  // namespace

LayersTable::LayersTable()
    : model_(new LayersModel(this)),
      proxy_(new QSortFilterProxyModel(this)),
      search_(new QLineEdit),
      table_(new QTableView) {
    proxy_->setSourceModel(model_);
    proxy_->setSortRole(LayersModel::kSortRole);
    proxy_->setFilterRole(LayersModel::kSearchRole);
    proxy_->setFilterCaseSensitivity(Qt::CaseInsensitive);
    search_->setObjectName("search");
    search_->setPlaceholderText("Search layers by name or operator (Ctrl+F); Enter selects them all");
    search_->setClearButtonEnabled(true);
    table_->setObjectName("layers");
    table_->setAccessibleName("Layers");
    table_->setModel(proxy_);
    table_->setItemDelegateForColumn(LayersModel::kDistribution, new BarsDelegate(this));
    table_->setSelectionBehavior(QAbstractItemView::SelectRows);
    table_->setAlternatingRowColors(true);
    table_->setShowGrid(false);
    table_->setWordWrap(false);
    table_->setTabKeyNavigation(false);
    table_->setTextElideMode(Qt::ElideMiddle);
    table_->setIconSize({10, 10});
    table_->setFrameShape(QFrame::NoFrame);
    table_->verticalHeader()->hide();
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    table_->horizontalHeader()->setStretchLastSection(true);
    table_->horizontalHeader()->setHighlightSections(false);
    table_->sortByColumn(LayersModel::kNode, Qt::AscendingOrder);
    table_->setSortingEnabled(true);
    for (int column = 0; const int digits : {28, 17, 10, 9, 9, 13, 14})
        table_->setColumnWidth(column++, digits * fontMetrics().horizontalAdvance('0'));

    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(4, 2, 0, 0);
    column->setSpacing(3);
    column->addWidget(search_);
    column->addWidget(table_);

    connect(search_, &QLineEdit::textChanged, this, [this](const QString& words) {
        const QScopedValueRollback following(isFollowing_, true);
        proxy_->setFilterFixedString(words);
    });
    connect(search_, &QLineEdit::returnPressed, this, [this] {
        if (proxy_->rowCount() == 0) return;  // an empty selection would mean the whole model
        table_->selectAll();
        table_->setFocus();
        announce();
    });
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &LayersTable::announce);
}

void LayersTable::show(const Snapshot& snapshot) {
    const QScopedValueRollback following(isFollowing_, true);
    open_ = snapshot.open;
    model_->show(snapshot);
}

void LayersTable::startSearch() {
    search_->setFocus();
    search_->selectAll();
}

void LayersTable::announce() {
    if (isFollowing_) return;
    Selection next;
    for (const QItemSelectionRange& range : table_->selectionModel()->selection())
        for (int row = range.bottom(); row >= range.top(); --row)
            next.nodes.push_back(model_->nodeAt(proxy_->mapToSource(proxy_->index(row, 0)).row()));
    if (!next.nodes.empty()) next.tensor = open_->resultOf(next.nodes.back());
    selection_ = next;
    emit selected(next);
}

void LayersTable::select(const Selection& selection) {
    if (std::exchange(selection_, selection).nodes == selection.nodes) return;
    const QScopedValueRollback following(isFollowing_, true);
    const auto indexOf = [&](NodeId node) { return proxy_->mapFromSource(model_->index(model_->rowOf(node), 0)); };
    std::vector<int> rows;
    for (const NodeId node : selection.nodes)
        if (indexOf(node).isValid()) rows.push_back(indexOf(node).row());
    std::ranges::sort(rows);
    QItemSelection ranges;
    for (size_t first = 0, last = 0; first < rows.size(); first = ++last) {
        while (last + 1 < rows.size() && rows[last + 1] == rows[last] + 1) ++last;
        ranges.select(proxy_->index(rows[first], 0), proxy_->index(rows[last], LayersModel::kColumns - 1));
    }
    table_->selectionModel()->select(ranges, QItemSelectionModel::ClearAndSelect);
    if (!selection.nodes.empty())
        table_->selectionModel()->setCurrentIndex(indexOf(selection.nodes.back()), QItemSelectionModel::NoUpdate);
}

}  // namespace ql
