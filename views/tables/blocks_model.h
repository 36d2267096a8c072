#pragma once

#include <QAbstractTableModel>

#include "views/legend.h"
#include "views/snapshot.h"

namespace ql {

/// One run of repeated blocks: a row for each of a block's products, and a column for each block. A cell says its
/// precision, and has the colour of that or of its sensitivity.
class BlocksModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    /// `table` counts among the model's Repeats; -1 for none.
    void show(const Snapshot& snapshot, int table, bool bySensitivity);
    /// Invalid for a block that lacks the layer.
    NodeId nodeAt(const QModelIndex& index) const { return rows_[index.row()]->nodes[index.column()]; }
    Legend legend() const;

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(blocks_.size());
    }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QColor colourOf(NodeId id) const;
    const LayerSensitivity& rankedAt(size_t place) const { return snapshot_.sensitivity->ranked[place]; }

    Snapshot snapshot_;
    int table_ = -1;
    bool bySensitivity_ = false;
    std::vector<const Repeats::Row*> rows_;
    std::vector<ScopeId> blocks_;
    std::map<NodeId, size_t> ranks_;  // from 0
    std::vector<size_t> scaled_;      // the ranks of the cells whose figure is finite, the worst first
};

}  // namespace ql
