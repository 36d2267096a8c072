#pragma once

#include <QFontMetrics>
#include <QHash>
#include <QStyledItemDelegate>
#include <bitset>

namespace ql {

/// Shortens a name where it is like the others in a list, so that what tells it from them stays.
class Elider {
public:
    static constexpr int kMostNames = 512;

    /// Only the first kMostNames count.
    explicit Elider(const QStringList& names);

    /// The parts between slashes and dots go, the commonest first, until the name fits. Those that it needs to
    /// differ from another go last.
    QString fit(const QString& name, const QFontMetrics& metrics, int width) const;

private:
    using Names = std::bitset<kMostNames>;

    QHash<QString, Names> holders_;  // the names that have each part
};

/// Does so in a view's first column, against each item's siblings.
class ElidingDelegate : public QStyledItemDelegate {
public:
    ElidingDelegate(const QAbstractItemModel* model, QObject* parent);

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override;

private:
    mutable std::map<QModelIndex, Elider> eliders_;  // by parent
};

}  // namespace ql
