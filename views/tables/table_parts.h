// What the panels that hold a table share.
#pragma once

#include "views/panel.h"
#include "views/tables/node_table.h"

class QBoxLayout;

namespace ql {

/// A column of SQNR, with a swatch of the error's colour.
RowsModel::Column sqnrColumn(const QString& title, const QString& tip,
                             const std::function<std::optional<double>(int)>& sqnrOf,
                             const std::function<bool()>& isStale);

/// A column of precisions, each with its colour. An item may have none.
RowsModel::Column precisionColumn(const QString& title,
                                  const std::function<std::optional<Precision>(int)>& precisionOf);

/// Side by side; `stretched` takes the spare width.
QBoxLayout* controlRow(std::initializer_list<QWidget*> widgets, const QWidget* stretched);

/// The panel's layout, with the margins of a dock, and `top` as its first row if there is one.
QBoxLayout* panelColumn(Panel* panel, QBoxLayout* top = nullptr);

/// Lays the panel out: `top` with the legend of SQNR and a button that saves the table, and the table below, whose
/// selection it passes on.
void fillWithTable(Panel* panel, QBoxLayout* top, NodeTable* table, const QString& csvEnding);

}  // namespace ql
