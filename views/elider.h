#pragma once

#include <QFontMetrics>
#include <QHash>
#include <QStyledItemDelegate>

namespace ql {

/// Shortens a name where it is like the others in a list, so that what tells it from them stays.
class Elider {
public:
    explicit Elider(const QStringList& names);

    /// The parts between slashes and dots go, the commonest first, until the name fits.
    QString fit(const QString& name, const QFontMetrics& metrics, int width) const;

private:
    QHash<QString, int> counts_;  // of the names that have each part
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
