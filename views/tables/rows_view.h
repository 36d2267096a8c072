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
    /// From now on, shows only the leading columns that fit whole, and gives the rest of the width to the first. A
    /// wider table shows more.
    void fitColumns();
    /// Hides these columns of a table that fits its columns.
    void leaveOut(const std::set<int>& columns);
    /// Shown while there are no rows.
    void setHint(const QString& hint);

signals:
    void itemsChosen(const std::vector<int>& items);

protected:
    void selectionChanged(const QItemSelection& added, const QItemSelection& removed) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    void setMarks(const std::vector<int>& items);
    void showMarks();

    RowsModel* rows_;
    std::vector<int> marked_;
    std::vector<bool> isMarked_;
    QString hint_;
    std::optional<std::set<int>> leftOut_;  // nothing unless the table fits its columns
    bool isFollowing_ = false;              // a change that the user did not make here
};

}  // namespace ql
