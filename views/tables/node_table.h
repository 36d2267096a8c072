#pragma once

#include "views/snapshot.h"
#include "views/tables/rows_view.h"

namespace ql {

class NodeSearch;

/// A table whose items are nodes, and which shares the window's selection.
class NodeTable : public RowsView {
    Q_OBJECT

public:
    using RowsView::RowsView;

    /// Item i is nodes[i].
    void setNodes(std::shared_ptr<const OpenModel> open, std::vector<NodeId> nodes);
    NodeId nodeOf(int item) const { return nodes_[item]; }
    void select(const Selection& selection);
    /// The field filters the rows, and its Enter selects them all.
    void filterBy(const NodeSearch* search);

signals:
    void selected(const ql::Selection& selection);

private:
    void choose(const std::vector<int>& items);

    std::shared_ptr<const OpenModel> open_;
    std::vector<NodeId> nodes_;
    IdVector<NodeId, int> items_;
    QMetaObject::Connection choosing_ = connect(this, &RowsView::itemsChosen, this, &NodeTable::choose);
};

}  // namespace ql
