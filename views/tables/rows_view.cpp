#include "views/tables/rows_view.h"

#include <QHeaderView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>

#include "views/elider.h"
#include "views/theme.h"

namespace ql {
namespace {

class RowDelegate : public ElidingDelegate {
public:
    explicit RowDelegate(RowsView& view) : ElidingDelegate(view.model(), &view), view_(view) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& given, const QModelIndex& index) const override {
        QStyleOptionViewItem option = given;
        const bool isMarked = view_.isMarked(view_.rows().items()[index.row()]);
        option.state.setFlag(QStyle::State_Selected, isMarked);
        option.state.setFlag(QStyle::State_HasFocus, false);
        if (view_.rows().columns()[index.column()].figure) option.decorationPosition = QStyleOptionViewItem::Right;
        if (index.column() > 0) option.textElideMode = view_.rows().columns()[index.column()].elision;
        QStyledItemDelegate::paint(painter, option, index);
        const auto bars = index.data(RowsModel::kBarsRole).value<QList<double>>();
        const QRectF area = option.rect.adjusted(8, 3, -6, -3);
        for (int i = 0; i < bars.size(); ++i) {
            const double width = area.width() / static_cast<double>(bars.size());
            const double height = bars[i] > 0 ? std::max(1.0, bars[i] * area.height()) : 0;
            painter->fillRect(QRectF(area.left() + i * width, area.bottom() - height, width, height),
                              isMarked ? option.palette.highlightedText().color() : theme().baseline);
        }
    }

private:
    const RowsView& view_;
};

}  // namespace

RowsView::RowsView(const QString& name, std::vector<RowsModel::Column> columns)
    : rows_(new RowsModel(std::move(columns), this)) {
    setObjectName(name);
    setAccessibleName(name);
    QTableView::setModel(rows_);
    setItemDelegate(new RowDelegate(*this));
    setSelectionBehavior(SelectRows);
    setAlternatingRowColors(true);
    setShowGrid(false);
    setWordWrap(false);
    setTabKeyNavigation(false);
    setTextElideMode(Qt::ElideMiddle);
    setIconSize({10, 10});
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollMode(ScrollPerPixel);
    setMinimumSize(120, 60);
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    horizontalHeader()->setStretchLastSection(true);
    horizontalHeader()->setHighlightSections(false);
    // Else the header asks of every row whether it is selected, each time that it is painted.
    horizontalHeader()->setSelectionModel(new QItemSelectionModel(rows_, this));
    sortByColumn(0, Qt::AscendingOrder);
    setSortingEnabled(true);
    for (int index = 0; const RowsModel::Column& column : rows_->columns())
        setColumnWidth(index++, column.digits * fontMetrics().horizontalAdvance('0'));
    connect(rows_, &RowsModel::modelReset, this, &RowsView::showMarks);
}

void RowsView::setHint(const QString& hint) {
    hint_ = hint;
    viewport()->update();
}

void RowsView::fitColumns() {
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    horizontalHeader()->setStretchLastSection(false);
    horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
    leaveOut({});
}

void RowsView::leaveOut(const std::set<int>& columns) {
    leftOut_ = columns;
    int room = viewport()->width();
    for (int index = 0, shown = 0; const RowsModel::Column& column : rows_->columns()) {
        const bool isWanted = !columns.contains(index);
        room -= isWanted ? column.digits * fontMetrics().horizontalAdvance('0') : 0;
        setColumnHidden(index++, !isWanted || (room < 0 && shown > 1));
        shown += isWanted ? 1 : 0;
    }
}

void RowsView::resizeEvent(QResizeEvent* event) {
    QTableView::resizeEvent(event);
    if (leftOut_) leaveOut(std::set(*leftOut_));
}

void RowsView::paintEvent(QPaintEvent* event) {
    QTableView::paintEvent(event);
    if (!rows_->items().empty()) return;
    QPainter painter(viewport());
    painter.setPen(theme().faint);
    painter.drawText(viewport()->rect().adjusted(8, 0, -8, 0), Qt::AlignCenter | Qt::TextWordWrap, hint_);
}

void RowsView::setMarks(const std::vector<int>& items) {
    marked_ = items;
    isMarked_.assign(items.empty() ? 0 : std::ranges::max(items) + 1, false);
    for (const int item : items) isMarked_[item] = true;
    viewport()->update();
}

void RowsView::markItems(const std::vector<int>& items) {
    if (items == marked_) return;
    setMarks(items);
    showMarks();
    if (currentIndex().isValid() && !items.empty()) scrollTo(currentIndex());
}

/// Qt's own selection slows with its number of ranges. The delegate paints the marks, so it can do without most.
void RowsView::showMarks() {
    constexpr int kMostRanges = 200;
    const QScopedValueRollback following(isFollowing_, true);
    const std::vector<int>& items = rows_->items();
    QItemSelection ranges;
    for (int first = 0, last = 0; first < std::ssize(items) && ranges.size() < kMostRanges; first = ++last) {
        if (!isMarked(items[first])) continue;
        while (last + 1 < std::ssize(items) && isMarked(items[last + 1])) ++last;
        ranges.select(rows_->index(first, 0), rows_->index(last, rows_->columnCount({}) - 1));
    }
    selectionModel()->select(ranges, QItemSelectionModel::ClearAndSelect);
    setAutoScroll(false);
    if (!marked_.empty())
        selectionModel()->setCurrentIndex(rows_->index(rows_->rowOf(marked_.back()), 0), QItemSelectionModel::NoUpdate);
    setAutoScroll(true);
}

/// The base class would also tell assistive tools of each cell, which takes seconds for a large selection.
void RowsView::selectionChanged(const QItemSelection& added, const QItemSelection& removed) {
    const auto isSmall = [](const QItemSelection& ranges) {
        return ranges.isEmpty() || (ranges.size() == 1 && ranges[0].height() < 64);
    };
    if (isSmall(added) && isSmall(removed)) QTableView::selectionChanged(added, removed);
    if (isFollowing_) return;
    std::vector<int> items;
    for (const QItemSelectionRange& range : selectionModel()->selection())
        for (int row = range.bottom(); row >= range.top(); --row) items.push_back(rows_->items()[row]);
    setMarks(items);
    emit itemsChosen(items);
}

}  // namespace ql
