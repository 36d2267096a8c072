#include "views/tables/table_parts.h"

#include <QBoxLayout>
#include <QToolButton>

#include "views/controls.h"
#include "views/legend.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

RowsModel::Column sqnrColumn(const QString& title, const QString& tip,
                             const std::function<std::optional<double>(int)>& sqnrOf,
                             const std::function<bool()>& isStale) {
    const auto look = [sqnrOf, isStale](int item, int role) -> QVariant {
        if (isStale()) return role == Qt::ForegroundRole ? theme().faint : QVariant();
        const std::optional<double> sqnr = role == Qt::DecorationRole ? sqnrOf(item) : std::nullopt;
        return sqnr && *sqnr != HUGE_VAL ? errorColour(*sqnr) : QVariant();
    };
    return {title, std::max(12, static_cast<int>(title.size()) + 3), {}, sqnrOf, sqnrText, tip, look, true};
}

RowsModel::Column precisionColumn(const QString& title,
                                  const std::function<std::optional<Precision>(int)>& precisionOf) {
    const auto words = [=](int item) {
        return precisionOf(item) ? precisionText(precisionOf(item).value_or(Precision::Fp32)) : "";
    };
    const auto look = [=](int item, int role) -> QVariant {
        const std::optional<Precision> precision = role == Qt::DecorationRole ? precisionOf(item) : std::nullopt;
        return precision ? precisionColour(*precision) : QVariant();
    };
    return {.title = title, .digits = 11, .text = words, .look = look};
}

QBoxLayout* controlRow(std::initializer_list<QWidget*> widgets, const QWidget* stretched) {
    auto* row = new QHBoxLayout;
    for (QWidget* widget : widgets) row->addWidget(widget, widget == stretched ? 1 : 0);
    return row;
}

QBoxLayout* panelColumn(Panel* panel, QBoxLayout* top) {
    auto* column = new QVBoxLayout(panel);
    column->setContentsMargins(4, 2, 0, 0);
    column->setSpacing(3);
    if (top != nullptr) column->addLayout(top);
    return column;
}

void fillWithTable(Panel* panel, QBoxLayout* top, NodeTable* table, const QString& csvEnding) {
    top->addWidget(new LegendStrip(errorLegend));
    top->addWidget(iconButton(Icon::Save, "save" + table->objectName(), "Save the table as CSV…", panel, [=] {
        emit panel->fileOffered({"Save Table", csvEnding, "CSV files (*.csv)",
                                 [table](const QString&) { return [bytes = table->rows().csv()] { return bytes; }; }});
    }));
    panelColumn(panel, top)->addWidget(table);
    QObject::connect(table, &NodeTable::selected, panel, &Panel::selected);
}

}  // namespace ql
