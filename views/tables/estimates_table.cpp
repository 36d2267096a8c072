#include "views/tables/estimates_table.h"

#include "views/strings.h"

namespace ql {
namespace {

std::vector<RowsModel::Column> columnsOf(const QString& other,
                                         const std::shared_ptr<std::vector<Estimate>>& estimates) {
    const auto column = [&](const QString& title, int digits, std::string (Estimate::*words)() const,
                            const QString& tip = {}) {
        return RowsModel::Column{.title = title,
                                 .digits = digits,
                                 .text = [=](int item) { return qt(((*estimates)[item].*words)()); },
                                 .tip = tip};
    };
    return {column("Measure", 19, &Estimate::title), column("FP32", 9, &Estimate::referenceText),
            column(other, 9, &Estimate::valueText),
            column("Difference (95% interval)", 33, &Estimate::differenceText,
                   "Where the interval spans 0, these samples cannot tell the two apart")};
}

}  // namespace

EstimatesTable::EstimatesTable(const QString& other, const std::shared_ptr<std::vector<Estimate>>& estimates)
    : RowsView("estimates", columnsOf(other, estimates)), estimates_(estimates) {
    setSelectionMode(QAbstractItemView::NoSelection);
}

void EstimatesTable::present(const std::vector<Estimate>& estimates) {
    rows().setCount(0);
    *estimates_ = estimates;
    rows().setCount(static_cast<int>(estimates.size()));
}

}  // namespace ql
