#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// Rows of trimmed fields, between commas, semicolons or tabs: whichever most rows have. A byte-order mark, blank
/// lines and lines that start with # are skipped.
std::vector<std::vector<std::string>> parseCsv(std::string_view content);

/// One line. A field that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csvLine(const std::vector<std::string>& fields);

}  // namespace ql
