// Finding the labels in a table as people save it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ql {

/// The cells below the header, by column.
struct LabelSheet {
    std::vector<std::string> labels;
    std::vector<std::vector<std::string>> keys;  // the columns that may say whose label it is; file names first
};

/// `column` is the title of the labels' column, its number from 1, or empty to find it.
LabelSheet readLabelSheet(std::string_view content, const std::string& column);

/// Whether a column or an array of this name usually holds labels.
bool namesLabels(std::string_view title);
/// Whether a column of this name usually holds the samples' names or numbers.
bool namesSamples(std::string_view title);

/// Of a picture, a clip or arrays.
bool isFileName(const std::string& cell);
std::optional<double> finiteIn(std::string_view field);
inline bool isNumber(const std::string& field) { return finiteIn(field).has_value(); }

}  // namespace ql
