#include "views/elider.h"

#include <QRegularExpression>
#include <numeric>

namespace ql {
namespace {

/// Each with the separator after it.
QStringList partsOf(const QString& name) {
    constexpr int kLongest = 400;
    static const QRegularExpression kAfterSeparator("(?<=[/.:])");
    return name.right(kLongest).split(kAfterSeparator, Qt::SkipEmptyParts);
}

}  // namespace

Elider::Elider(const QStringList& names) {
    for (int index = 0; const QString& name : names.mid(0, kMostNames)) {
        for (const QString& part : partsOf(name)) holders_[part].set(index);
        ++index;
    }
}

QString Elider::fit(const QString& name, const QFontMetrics& metrics, int width) const {
    const QStringList parts = partsOf(name);
    std::vector<int> order(parts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int part) { return holders_.value(parts[part]).count(); });
    const auto namesLike = [&](const std::vector<bool>& isGone) {
        Names alike = Names().set();
        for (int part = 0; part < parts.size(); ++part)
            if (!isGone[part]) alike &= holders_.value(parts[part]);
        return alike.count();
    };
    std::vector<bool> isGone(parts.size());
    const size_t twins = namesLike(isGone);
    std::vector<int> spare;
    std::vector<int> needed;
    for (const int part : order) {
        isGone[part] = true;
        isGone[part] = namesLike(isGone) == twins;
        (isGone[part] ? spare : needed).push_back(part);
    }
    spare.insert(spare.end(), needed.begin(), needed.end());

    isGone.assign(parts.size(), false);
    QString fitted = name;
    for (size_t gone = 0; gone + 1 < spare.size() && metrics.horizontalAdvance(fitted) > width; ++gone) {
        isGone[spare[gone]] = true;
        fitted.clear();
        for (int part = 0; part < parts.size(); ++part) {
            if (isGone[part] && !fitted.isEmpty()) fitted.chop(1);  // the separator or the ellipsis before it
            fitted += isGone[part] ? "…" : parts[part];
        }
    }
    return metrics.elidedText(fitted, Qt::ElideMiddle, width);
}

ElidingDelegate::ElidingDelegate(const QAbstractItemModel* model, QObject* parent) : QStyledItemDelegate(parent) {
    connect(model, &QAbstractItemModel::modelReset, this, [this] { eliders_.clear(); });
}

void ElidingDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
    QStyledItemDelegate::initStyleOption(option, index);
    const int room = option->rect.width() - 12;
    if (index.column() > 0 || room <= 0 || option->fontMetrics.horizontalAdvance(option->text) <= room) return;
    auto elider = eliders_.find(index.parent());
    if (elider == eliders_.end()) {
        const int rows = index.model()->rowCount(index.parent());
        QStringList names;
        for (int row = 0; row < rows; row += 1 + rows / Elider::kMostNames)
            names << index.siblingAtRow(row).data().toString();
        elider = eliders_.emplace(index.parent(), Elider(names)).first;
    }
    option->text = elider->second.fit(option->text, option->fontMetrics, room);
}

}  // namespace ql
