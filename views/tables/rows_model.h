#pragma once

#include <QAbstractTableModel>
#include <functional>
#include <optional>

namespace ql {

/// A table of items that are known by their number. It sorts and filters by itself: a proxy takes too long over 50,000.
class RowsModel : public QAbstractTableModel {
public:
    static constexpr int kBarsRole = Qt::UserRole;  // a QList<double> from 0 to 1

    struct Column {
        QString title;
        int digits;                             // its width
        std::function<QString(int item)> text;  // for a column of figures, leave it empty and give the next two
        std::function<std::optional<double>(int item)> figure;
        std::function<QString(double)> format;
        QString tip;
        std::function<QVariant(int item, int role)> look;  // its other roles
        bool isWorstLowest = false;  // a first click on the header then sorts the least figure first, not the greatest
        Qt::TextElideMode elision = Qt::ElideRight;  // the first column keeps what tells its names apart instead
    };

    RowsModel(std::vector<Column> columns, QObject* parent)
        : QAbstractTableModel(parent), columns_(std::move(columns)) {}

    /// After the items or their figures have changed.
    void setCount(int count);
    void setFilter(std::function<bool(int item)> accepts);

    const std::vector<Column>& columns() const { return columns_; }
    const std::vector<int>& items() const { return items_; }  // in the order shown
    int rowOf(int item) const { return item >= 0 && item < std::ssize(rows_) ? rows_[item] : -1; }
    /// The rows shown, with every digit.
    std::string csv() const;

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(items_.size());
    }
    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(columns_.size());
    }
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    /// The first column stands for the items' own order.
    void sort(int column, Qt::SortOrder order) override;

private:
    void sortItems(std::vector<int>& items) const;

    std::vector<Column> columns_;
    std::function<bool(int)> accepts_;
    int sortColumn_ = 0;
    Qt::SortOrder order_ = Qt::AscendingOrder;
    std::vector<int> items_, rows_;
};

}  // namespace ql
