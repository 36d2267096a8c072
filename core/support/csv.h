#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ql {

using CsvRow = std::vector<std::string>;

/// Returns the field without its leading and trailing spaces and tabs.
std::string trimmed(std::string_view field);

/// Parses one row from the front of `rest`, and removes the row and its line ending. A quotation mark that does not
/// enclose a whole field is ordinary text.
CsvRow takeCsvRow(std::string_view& rest, char separator);

/// Guesses the separator. Of tab, semicolon, vertical bar and comma, picks the one that splits the most of the first
/// rows into the same number of fields. Returns `usual` if none of them fits.
char separatorOf(std::string_view content, char usual = ',');

/// Parses CSV text into rows of trimmed fields, guessing the separator. A byte-order mark, blank lines and lines that
/// start with # are skipped.
std::vector<CsvRow> parseCsv(std::string_view content);

/// Formats the fields as one CSV line, with its newline. A field that a spreadsheet would run as a formula is prefixed
/// with an apostrophe.
std::string csvLine(const std::vector<std::string>& fields);

}  // namespace ql
