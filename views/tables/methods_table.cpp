#include "views/tables/methods_table.h"

#include <QHeaderView>

#include "views/controls.h"
#include "views/wording.h"

namespace ql {

MethodsTable::MethodsTable() : RowsView("methods", columns()) {
    setToolTip("Click a method to use its range for this tensor alone. Edit ▸ Range Method chooses for all.");
    setFont(smallerFont(font()));
    setSelectionMode(SingleSelection);
    setSortingEnabled(false);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    const int line = fontMetrics().height() + 2;
    horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    horizontalHeader()->setFixedHeight(line + 3);
    verticalHeader()->setMinimumSectionSize(line);
    verticalHeader()->setDefaultSectionSize(line);
    setFixedHeight(line * (static_cast<int>(kMethodNames.size()) + 1) + 3);
}

std::vector<RowsModel::Column> MethodsTable::columns() {
    return {{"Method", 10, [](int item) { return methodText(static_cast<Method>(item)); }},
            {"From", 8, {}, [this](int item) { return methods_[item].quantizer.span().low; }, numberText},
            {"To", 8, {}, [this](int item) { return methods_[item].quantizer.span().high; }, numberText},
            {"Clipped", 8, {}, [this](int item) { return methods_[item].cost.clipped; }, shareText},
            {"SQNR",
             8,
             {},
             [this](int item) { return methods_[item].cost.sqnr; },
             sqnrText,
             "Of rounding this tensor alone, estimated from its histogram"}};
}

void MethodsTable::present(const Statistics& statistics, const std::function<Range(Method)>& rangeBy, bool symmetric,
                           const Quantizer& used) {
    methods_.clear();
    std::vector<int> marked;
    for (int item = 0; item < std::ssize(kMethodNames); ++item) {
        const Range range = rangeBy(static_cast<Method>(item));
        const Quantizer quantizer = Quantizer::covering(range, symmetric, used.format());
        methods_.push_back({range, quantizer, costOf(statistics, quantizer)});
        if (quantizer.span() == used.span()) marked.push_back(item);
    }
    rows().setCount(static_cast<int>(methods_.size()));
    markItems(marked);
}

}  // namespace ql
