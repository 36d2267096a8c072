#include "views/tables/blocks_model.h"

#include <QRegularExpression>

#include "core/model/operators.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

void BlocksModel::show(const Snapshot& snapshot, int table, bool bySensitivity) {
    const bool isNew = snapshot.open != snapshot_.open || table != table_;
    if (isNew) beginResetModel();
    std::tie(snapshot_, table_, bySensitivity_) = std::tie(snapshot, table, bySensitivity);
    rows_.clear();
    blocks_.clear();
    if (table >= 0) {
        const Repeats::Table& repeat = snapshot_.open->repeats.tables()[table];
        blocks_ = snapshot_.open->scopes[repeat.scope].children;
        for (const Repeats::Row& row : repeat.rows)
            if (isConvOrMatMul(snapshot_.model()[std::ranges::max(row.nodes)])) rows_.push_back(&row);
    }
    ranks_.clear();
    scaled_.clear();
    for (size_t place = 0; snapshot_.sensitivity && place < snapshot_.sensitivity->ranked.size(); ++place) {
        ranks_[rankedAt(place).node] = place;
        if (std::ranges::count(rows_, snapshot_.open->repeats.rowOf(rankedAt(place).node)) > 0 &&
            std::isfinite(rankedAt(place).quality()))
            scaled_.push_back(place);
    }
    if (isNew) return endResetModel();
    if (!rows_.empty()) emit dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
}

QColor BlocksModel::colourOf(NodeId id) const {
    if (!bySensitivity_) return precisionColour(snapshot_.decisionOf(id).precision);
    if (!ranks_.contains(id) || scaled_.empty()) return theme().base;
    const double best = rankedAt(scaled_.back()).quality();
    return heatColour((best - rankedAt(ranks_.at(id)).quality()) /
                      std::max(best - rankedAt(scaled_.front()).quality(), 1e-9));
}

Legend BlocksModel::legend() const {
    if (bySensitivity_ && scaled_.empty()) return {"Rank the layers to see their sensitivity."};
    if (bySensitivity_)
        return {"Alone in " + precisionText(snapshot_.sensitivity->precision),
                {},
                sensitivityText(rankedAt(scaled_.back())),
                sensitivityText(rankedAt(scaled_.front()))};
    std::set<Precision> shown;
    for (const Repeats::Row* row : rows_)
        for (const NodeId id : row->nodes)
            if (id.valid()) shown.insert(snapshot_.decisionOf(id).precision);
    Legend legend;
    for (const Precision precision : shown)
        legend.entries.emplace_back(precisionColour(precision), precisionText(precision));
    return legend;
}

QVariant BlocksModel::data(const QModelIndex& index, int role) const {
    const NodeId id = index.isValid() ? nodeAt(index) : NodeId();
    if (!id.valid()) return {};
    switch (role) {
        case Qt::DisplayRole: return badgeText(snapshot_.decisionOf(id).precision);
        case Qt::BackgroundRole: return colourOf(id);
        case Qt::ForegroundRole: return textColourOn(colourOf(id));
        case Qt::TextAlignmentRole: return static_cast<int>(Qt::AlignCenter);
        case Qt::ToolTipRole:
            return plainTooltip(qt(formatted(
                "{}{}", snapshot_.open->titles.nodes[id],
                ranks_.contains(id)
                    ? formatted("\n#{}: {}", ranks_.at(id) + 1, sensitivityText(rankedAt(ranks_.at(id))).toStdString())
                    : "")));
        default: return {};
    }
}

QVariant BlocksModel::headerData(int section, Qt::Orientation orientation, int role) const {
    const bool isRow = orientation == Qt::Vertical;
    if (role != Qt::DisplayRole || section < 0 || section >= (isRow ? rowCount({}) : columnCount({}))) return {};
    if (isRow) return qt(rows_[section]->title);
    static const QRegularExpression kLastNumber(R"((\d+)\D*$)");
    return kLastNumber.match(qt(snapshot_.open->scopes[blocks_[section]].title)).captured(1);
}

}  // namespace ql
