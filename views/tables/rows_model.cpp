#include "views/tables/rows_model.h"

#include "core/support/csv.h"
#include "views/wording.h"

namespace ql {
namespace {

QVariant alignmentOf(const RowsModel::Column& column) {
    return static_cast<int>((column.figure ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

}  // namespace

/// Items without a figure come last either way.
void RowsModel::sortItems(std::vector<int>& items) const {
    const Column& column = columns_[sortColumn_];
    const bool descends = order_ == Qt::DescendingOrder;
    if (column.figure) {
        std::vector<std::pair<bool, double>> keys(rows_.size());
        for (const int item : items) {
            const std::optional<double> figure = column.figure(item);
            keys[item] = {!figure || std::isnan(*figure),
                          figure && !std::isnan(*figure) ? *figure * (descends ? -1 : 1) : 0};
        }
        std::ranges::stable_sort(items, [&](int a, int b) { return keys[a] < keys[b]; });
    } else if (sortColumn_ > 0 && column.text) {
        std::map<QString, std::vector<int>> groups;  // few, as a rule
        for (const int item : items) groups[column.text(item)].push_back(item);
        const std::vector<int> blank = groups.contains("") ? groups.extract("").mapped() : std::vector<int>();
        items.clear();
        const auto append = [&](const auto& group) {
            items.insert(items.end(), group.second.begin(), group.second.end());
        };
        descends ? std::for_each(groups.rbegin(), groups.rend(), append)
                 : std::for_each(groups.begin(), groups.end(), append);
        items.insert(items.end(), blank.begin(), blank.end());
    } else if (descends) {
        std::ranges::reverse(items);
    }
}

void RowsModel::setCount(int count) {
    std::vector<int> items;
    for (int item = 0; item < count; ++item)
        if (!accepts_ || accepts_(item)) items.push_back(item);
    rows_.assign(count, -1);
    sortItems(items);
    for (int row = 0; const int item : items) rows_[item] = row++;
    if (items != items_) {
        beginResetModel();
        items_ = std::move(items);
        endResetModel();
    } else if (!items_.empty()) {
        emit dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
    }
}

void RowsModel::setFilter(std::function<bool(int)> accepts) {
    accepts_ = std::move(accepts);
    setCount(static_cast<int>(rows_.size()));
}

void RowsModel::sort(int column, Qt::SortOrder order) {
    sortColumn_ = std::max(column, 0);
    order_ = order;
    setCount(static_cast<int>(rows_.size()));
}

std::string RowsModel::csv() const {
    std::string lines;
    for (int row = -1; row < std::ssize(items_); ++row) {
        std::vector<std::string> fields;
        for (const Column& column : columns_) {
            if (!column.text && !column.figure) continue;
            const std::optional<double> figure = row >= 0 && column.figure ? column.figure(items_[row]) : std::nullopt;
            fields.push_back(row < 0       ? column.title.toStdString()
                             : figure      ? formatted("{}", *figure)
                             : column.text ? column.text(items_[row]).toStdString()
                                           : "");
        }
        lines += csvLine(fields);
    }
    return lines;
}

QVariant RowsModel::data(const QModelIndex& index, int role) const {
    // While the items change, a view may still ask about a row that is gone.
    if (!index.isValid() || items_[index.row()] >= std::ssize(rows_)) return {};
    const int item = items_[index.row()];
    const Column& column = columns_[index.column()];
    if (role == Qt::TextAlignmentRole) return alignmentOf(column);
    if (role == Qt::ToolTipRole && column.text) return plainTooltip(column.text(item));
    if (role != Qt::DisplayRole) return column.look ? column.look(item, role) : QVariant();
    const std::optional<double> figure = column.figure ? column.figure(item) : std::nullopt;
    return figure ? column.format(*figure) : column.text ? column.text(item).replace('\n', ' ') : "";
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= std::ssize(columns_)) return {};
    const Column& column = columns_[section];
    if (role == Qt::TextAlignmentRole) return alignmentOf(column);
    if (role == Qt::InitialSortOrderRole)
        return column.figure && !column.isWorstLowest ? Qt::DescendingOrder : Qt::AscendingOrder;
    return role == Qt::DisplayRole ? column.title : role == Qt::ToolTipRole ? column.tip : QVariant();
}

}  // namespace ql
