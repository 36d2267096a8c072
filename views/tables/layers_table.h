#pragma once

#include "views/panel.h"
#include "views/tables/node_table.h"

namespace ql {

/// A row for each node that works on activations, in the order in which they run.
class LayersTable : public Panel {
public:
    LayersTable();

private:
    void refresh(Change change) override;
    std::vector<RowsModel::Column> columns();
    TensorId outputOf(int item) const { return snapshot().model()[table_->nodeOf(item)].output(); }
    QString noteOf(NodeId node) const;

    NodeTable* table_;
};

}  // namespace ql
