#pragma once

#include "core/metrics/estimate.h"
#include "views/tables/rows_view.h"

namespace ql {

/// Each measure for FP32 and for the other run, with the interval of their difference.
class EstimatesTable : public RowsView {
public:
    explicit EstimatesTable(const QString& other) : EstimatesTable(other, std::make_shared<std::vector<Estimate>>()) {}

    void present(const std::vector<Estimate>& estimates);

private:
    EstimatesTable(const QString& other, const std::shared_ptr<std::vector<Estimate>>& estimates);

    std::shared_ptr<std::vector<Estimate>> estimates_;
};

}  // namespace ql
