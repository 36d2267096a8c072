#pragma once

#include <QAbstractItemModel>

#include "views/snapshot.h"

namespace ql {

/// The model's scopes and nodes as a tree, with each body under the node that owns it.
class OutlineModel : public QAbstractItemModel {
public:
    using QAbstractItemModel::QAbstractItemModel;

    void show(const Snapshot& snapshot);
    std::vector<NodeId> nodesAt(const QModelIndex& index) const;
    /// The node, or else the scope, that holds exactly these nodes; failing that, the last node.
    QModelIndex indexOf(const std::vector<NodeId>& nodes) const;

    QModelIndex index(int row, int column, const QModelIndex& parent) const override;
    QModelIndex parent(const QModelIndex& index) const override;
    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& /*parent*/) const override { return 2; }
    QVariant data(const QModelIndex& index, int role) const override;

private:
    struct Item {
        NodeId node;
        ScopeId scope;  // if it is no node
        int parent = -1, row = 0;
        std::vector<int> children;
        unsigned precisions = 0;  // a bit for each that its nodes have
    };

    void build();
    QString titleOf(const Item& item) const;

    std::shared_ptr<const OpenModel> open_;
    std::vector<Item> items_{1};  // the root first, and every parent before its children
    IdVector<NodeId, int> nodeItems_;
};

}  // namespace ql
