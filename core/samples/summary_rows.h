#pragma once

#include "core/samples/table.h"

namespace ql {

/// Finds the rows that a spreadsheet adds to sum up the others: totals, subtotals and averages. Returns their indices
/// in increasing order.
std::vector<size_t> summaryRowsOf(const Table& table, const Progress& progress);

}  // namespace ql
