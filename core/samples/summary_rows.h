#pragma once

#include "core/samples/table.h"

namespace ql {

/// The indices, in order, of the rows that a spreadsheet adds to sum up the others: totals, subtotals and averages.
std::vector<size_t> summaryRowsOf(const Table& table, const Progress& progress);

}  // namespace ql
