#pragma once

#include "core/quant/statistics/ranges.h"
#include "views/tables/rows_view.h"

namespace ql {

/// Each range method's answer for one tensor, and what it would cost.
class MethodsTable : public RowsView {
public:
    struct Row {
        Range range;
        Quantizer quantizer;
        RangeCost cost;
    };

    MethodsTable();

    /// The row of the quantizer that is in use is marked.
    void present(const Statistics& statistics, const std::function<Range(Method)>& rangeBy, bool symmetric,
                 const Quantizer& used);
    /// By Method.
    const std::vector<Row>& methods() const { return methods_; }

private:
    std::vector<RowsModel::Column> columns();

    std::vector<Row> methods_;
};

}  // namespace ql
