#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ql {

using CsvRow = std::vector<std::string>;

/// Without the spaces and tabs around it.
std::string trimmed(std::string_view field);

/// Takes one row, and its line's end, off `rest`. A quotation mark that does not enclose a whole field is text.
CsvRow takeCsvRow(std::string_view& rest, char separator);

/// Of tab, semicolon, bar and comma, the one that cuts the most of the first rows into the same number of fields.
char separatorOf(std::string_view content, char usual = ',');

/// Rows of trimmed fields. A byte-order mark, blank lines and lines that start with # are skipped.
std::vector<CsvRow> parseCsv(std::string_view content);

/// One line. A field that a spreadsheet would take for a formula gets an apostrophe before it.
std::string csvLine(const std::vector<std::string>& fields);

}  // namespace ql
