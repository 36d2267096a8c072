#pragma once

#include <QAbstractTableModel>

#include "views/snapshot.h"

namespace ql {

/// A row for each node that works on activations, in the order in which they run.
class LayersModel : public QAbstractTableModel {
public:
    enum Column : uint8_t { kNode, kOperator, kPrecision, kMin, kMax, kDistribution, kAccumulated, kNote, kColumns };
    enum Role : uint16_t {
        kSortRole = Qt::UserRole,
        kSearchRole,
        kBarsRole
    };  // the bars are a QList<double> from 0 to 1

    using QAbstractTableModel::QAbstractTableModel;

    void show(const Snapshot& snapshot);
    NodeId nodeAt(int row) const { return nodes_[row]; }
    int rowOf(NodeId node) const { return rows_.has(node) ? rows_[node] : -1; }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(nodes_.size());
    }
    int columnCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : kColumns; }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::optional<double> numberAt(NodeId node, int column) const;
    QString textAt(NodeId node, int column) const;
    QList<double> barsOf(NodeId node) const;

    Snapshot snapshot_;
    std::vector<NodeId> nodes_;
    IdVector<NodeId, int> rows_;
};

}  // namespace ql
