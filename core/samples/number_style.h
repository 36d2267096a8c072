#pragma once

#include <optional>
#include <string_view>

namespace ql {

/// Whether a table writes decimal points or decimal commas. A cell such as `1.250` means 1.25 beside `0.5`, and 1250
/// beside `0,5`, so the whole table decides.
class NumberStyle {
public:
    /// `separator` is the one between the table's cells, or 0 for JSON.
    explicit NumberStyle(char separator) : separator_(separator) {}

    /// Notes the decimal mark, if the cell is a number that can be read in only one way.
    void observe(std::string_view cell);

    /// Nothing unless the cell is a finite number, and the table leaves no doubt about its value.
    std::optional<double> read(std::string_view cell) const;
    /// Whether the cell has two readings, such as 1.25 and 1250, between which the table does not decide.
    bool isAmbiguous(std::string_view cell) const;

private:
    char separator_;
    bool hasPoints_ = false, hasCommas_ = false;
};

}  // namespace ql
