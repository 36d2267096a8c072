// Finds the labels in a text or CSV file, allowing for the headers, captions and extra columns that people save.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ql {

/// The columns of a label file, without the header. Each has one cell for each row.
struct LabelSheet {
    std::vector<std::string> labels;
    /// The columns that may identify each row's sample, the most reliable first: file names come before ids.
    std::vector<std::vector<std::string>> keys;
};

/// Parses the text of a label file. `column` is the title of the label column, its number counted from 1, or empty to
/// detect the column.
LabelSheet readLabelSheet(std::string_view content, const std::string& column);

/// Whether a column or an array of this name usually holds labels.
bool isLabelColumnName(std::string_view title);
/// Whether a column of this name usually holds the samples' names or numbers.
bool isIdColumnName(std::string_view title);

/// Whether the cell ends in the extension of a picture, a sound clip or a file of arrays.
bool isFileName(const std::string& cell);
std::optional<double> parseFinite(std::string_view field);
inline bool isNumber(const std::string& field) { return parseFinite(field).has_value(); }

}  // namespace ql
