#pragma once

#include <QWidget>

#include "views/snapshot.h"

class QLineEdit;
class QSortFilterProxyModel;
class QTableView;

namespace ql {

class LayersModel;

/// The sortable table of nodes, under a search field.
class LayersTable : public QWidget {
    Q_OBJECT

public:
    LayersTable();

    void show(const Snapshot& snapshot);
    void select(const Selection& selection);
    void startSearch();

signals:
    void selected(const ql::Selection& selection);

private:
    void announce();

    LayersModel* model_;
    QSortFilterProxyModel* proxy_;
    QLineEdit* search_;
    QTableView* table_;
    std::shared_ptr<const OpenModel> open_;
    Selection selection_;
    bool isFollowing_ = false;  // a change that the user did not make here
};

}  // namespace ql
