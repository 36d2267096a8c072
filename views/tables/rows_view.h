#pragma once

#include <QTableView>

#include "views/tables/rows_model.h"

namespace ql {

/// A sortable table whose selection is of items, so that it outlasts sorting and filtering.
class RowsView : public QTableView {
    Q_OBJECT

public:
    RowsView(const QString& name, std::vector<RowsModel::Column> columns);

    RowsModel& rows() const { return *rows_; }
    /// Scrolls to the last, and emits nothing.
    void markItems(const std::vector<int>& items);
    bool isMarked(int item) const { return item < std::ssize(isMarked_) && isMarked_[item]; }
    /// Shown while there are no rows.
    void setHint(const QString& hint);

signals:
    void itemsChosen(const std::vector<int>& items);

protected:
    void selectionChanged(const QItemSelection& added, const QItemSelection& removed) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void setMarks(const std::vector<int>& items);
    void showMarks();

    RowsModel* rows_;
    std::vector<int> marked_;
    std::vector<bool> isMarked_;
    QString hint_;
    bool isFollowing_ = false;  // a change that the user did not make here
};

}  // namespace ql
