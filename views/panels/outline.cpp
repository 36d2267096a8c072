#include "views/panels/outline.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QScopedValueRollback>
#include <QStackedWidget>
#include <QTreeView>

#include "views/elider.h"
#include "views/tables/node_search.h"
#include "views/tables/node_table.h"
#include "views/tables/outline_model.h"
#include "views/tables/table_parts.h"

namespace ql {

Outline::Outline()
    : search_(new NodeSearch("search", "Search (Ctrl+F)")),
      model_(new OutlineModel(this)),
      tree_(new QTreeView),
      matches_(new NodeTable(
          "matches",
          {{"Node", 20, [this](int item) { return qt(snapshot().open->titles.nodes[matches_->nodeOf(item)]); }}})),
      pages_(new QStackedWidget) {
    setMinimumWidth(28 * fontMetrics().horizontalAdvance('0'));
    tree_->setObjectName("outline");
    tree_->setAccessibleName("Outline");
    tree_->setModel(model_);
    tree_->setItemDelegate(new ElidingDelegate(model_, tree_));
    tree_->setHeaderHidden(true);
    tree_->setUniformRowHeights(true);
    tree_->setIndentation(10);
    tree_->setFrameShape(QFrame::NoFrame);
    tree_->setTextElideMode(Qt::ElideMiddle);
    tree_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    tree_->header()->setStretchLastSection(false);
    tree_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    tree_->setColumnWidth(1, fontMetrics().horizontalAdvance("W8A16") + 12);
    matches_->horizontalHeader()->hide();
    matches_->filterBy(search_);
    pages_->addWidget(tree_);
    pages_->addWidget(matches_);

    QBoxLayout* column = panelColumn(this);
    column->addWidget(search_);
    column->addWidget(pages_);
    connect(search_, &QLineEdit::textChanged, this, [this] { pages_->setCurrentIndex(search_->isEmpty() ? 0 : 1); });
    connect(matches_, &NodeTable::selected, this, &Panel::selected);
    connect(tree_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &Outline::announce);
}

void Outline::startSearch() {
    search_->setFocus();
    search_->selectAll();
}

void Outline::announce() {
    if (isFollowing_) return;
    IdVector<NodeId, bool> isChosen(snapshot().model().nodes.size());
    announced_.clear();
    for (const QItemSelectionRange& range : tree_->selectionModel()->selection()) {
        for (int row = range.bottom(); row >= range.top(); --row) {
            for (const NodeId id : model_->nodesAt(model_->index(row, 0, range.parent()))) {
                if (!isChosen[id]) announced_.push_back(id);
                isChosen[id] = true;
            }
        }
    }
    emit selected(Selection::of(announced_, *snapshot().open));
}

void Outline::refresh(Change change) {
    const QScopedValueRollback following(isFollowing_, true);
    if (change.snapshot) model_->show(snapshot());
    if (change.model) matches_->setNodes(snapshot().open, snapshot().open->layers);
    tree_->viewport()->update();
    matches_->select(selection());
    if (!change.nodes || selection().nodes == std::exchange(announced_, {})) return;

    constexpr size_t kMostMarked = 100;  // Qt's selection slows with its number of ranges
    const std::vector<NodeId>& nodes = selection().nodes;
    const QModelIndex index = model_->indexOf(nodes);
    QItemSelection marks(index, index);
    if (nodes.size() <= kMostMarked && index.isValid() && model_->nodesAt(index).size() == 1)
        for (const NodeId id : nodes) marks.select(model_->indexOf({id}), model_->indexOf({id}));
    tree_->selectionModel()->select(marks, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    tree_->selectionModel()->setCurrentIndex(index, QItemSelectionModel::NoUpdate);
}

}  // namespace ql
